// One copy of the bundle's modules. The bundle is a function, so it can be instantiated many times, and
// each of its modules runs only when it is first imported. `toolchain/wrap.js` gives it that form.

import { env } from "./environment.js";
import { loading } from "./loading.js";
import { loop } from "./loop.js";

/** @import { Link } from "./link.js" */
/** @import { Trace } from "./trace.js" */

/** The properties that modules have added to the global object belong to one copy at a time. */
export class Globals {
  #original = new Set(Reflect.ownKeys(globalThis));

  /** Removes the added properties, and returns them. */
  take() {
    /** @type {PropertyDescriptorMap} */
    const added = {};
    for (const key of Reflect.ownKeys(globalThis)) {
      const property = !this.#original.has(key) && Reflect.getOwnPropertyDescriptor(globalThis, key);
      if (property && Reflect.deleteProperty(globalThis, key)) added[key] = property;
    }
    return added;
  }
}

export class Copy {
  /** @type {Map<string, () => unknown>} */
  #modules = new Map();

  /**
   * @param {(link: Link) => void} instantiate
   * @param {Trace} trace
   */
  constructor(instantiate, trace) {
    this.trace = loading.trace = trace;
    /** @type {Link["track"]} */
    const track = (definition, load) => {
      const [path = ""] = Object.keys(definition);
      const tracked = () => (loading.isActive ? trace.enter(path, load) : load());
      this.#modules.set(path, tracked);
      return tracked;
    };
    this.link = /** @type {Link} */ ({ track, env, loading });
    instantiate(this.link);
  }

  /** @param {string} path */
  load(path) {
    return this.#modules.get(path)?.();
  }

  /** Runs the project's top level, and returns its tools. */
  async toolset() {
    const [sdk, main] = [await this.link.sdk(), await this.link.main()];
    return sdk.toolsetOf(main, loading.isActive, loop);
  }
}
