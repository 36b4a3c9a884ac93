// `node:async_hooks`. The engine cannot carry a value across an `await`. But a server has one request at a
// time, so after an `await` the store is that of the latest run that has not finished.

import hooks from "../../node/async-hooks.js";

class AsyncLocalStorage {
  /** @type {{ store: unknown }[]} */
  #runs = [];
  /** @type {{ store: unknown } | undefined} */
  #running;
  /** @type {unknown} */
  #entered;

  /** @type {(store: unknown, callback: Function, ...args: unknown[]) => unknown} */
  run(store, callback, ...args) {
    const [run, before] = [{ store }, this.#running];
    this.#running = run;
    const position = this.#runs.length;
    try {
      const result = callback(...args);
      if (!(result instanceof Promise)) return result;
      this.#runs.splice(position, 0, run);
      return result.finally(() => (this.#runs = this.#runs.filter((other) => other !== run)));
    } finally {
      this.#running = before;
    }
  }

  /** @type {(callback: Function, ...args: unknown[]) => unknown} */
  exit(callback, ...args) {
    return this.run(undefined, callback, ...args);
  }

  getStore() {
    const run = this.#running ?? this.#runs.at(-1);
    return run ? run.store : this.#entered;
  }

  /** @param {unknown} store */
  enterWith(store) {
    const run = this.#running ?? this.#runs.at(-1);
    if (run) run.store = store;
    else this.#entered = store;
  }

  disable() {
    this.#runs = [];
    this.#entered = undefined;
  }
}

export default { ...hooks, AsyncLocalStorage };
