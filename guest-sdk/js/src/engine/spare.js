import { Copy } from "./copy.js";
import { Trace } from "./trace.js";

/** @import { Globals } from "./copy.js" */
/** @import { Link } from "./link.js" */

/**
 * Loads a second copy of the libraries that do not depend on the call, so that a call that runs the top
 * level again need not load them. The first copy will not do: the project may have changed its state.
 *
 * @param {(link: Link) => void} instantiate
 * @param {Trace} first
 * @param {Globals} globals
 * @param {() => Promise<boolean>} isQuiet Waits for what the libraries do after loading, and says if that was harmless.
 */
export async function prepareSpare(instantiate, first, globals, isQuiet = async () => true) {
  const firstGlobals = globals.take();
  try {
    const copy = new Copy(instantiate, new Trace());
    first.independentModules().forEach((path) => copy.load(path));
    if (!(await isQuiet())) return undefined;
    const added = globals.take();
    // A global that is missing here was set by a module that was left out, and a library may have needed it.
    const isFaithful = copy.trace.isIndependent && Reflect.ownKeys(firstGlobals).every((key) => key in added);
    return isFaithful ? { copy, globals: added } : undefined;
  } catch {
    // The libraries do not load without the modules that were left out, so a call loads them all.
    return undefined;
  } finally {
    globals.take();
    Object.defineProperties(globalThis, firstGlobals);
  }
}
