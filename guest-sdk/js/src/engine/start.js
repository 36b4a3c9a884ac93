// Runs the top level at build time, and again in a call for which that result does not hold: one that
// has a variable which the top level read, or any call if the top level wanted something of a host.

// @ts-expect-error Only a component has this module.
import { log } from "toolcrib:plugin/context@0.1.0";

import { encode, messageOf } from "../output.js";
import { describeError, reportTimerErrors } from "../report.js";
import { Copy, Globals } from "./copy.js";
import { grantedVariables } from "./environment.js";
import { guardLoading, loading } from "./loading.js";
import { MAX_ATTEMPTS, PLACEHOLDER_HOST, nextPlaceholders } from "./placeholders.js";
import "./prepare.js";
import { prepareSpare } from "./spare.js";
import { Trace } from "./trace.js";

/** @import { Link } from "./link.js" */
/** @import { Outcome } from "../wit.js" */
/** @typedef {(link: Link) => void} Instantiate */

/** Ends the call that is waiting for a promise. @type {((outcome: Outcome) => void) | undefined} */
let endCall;

/** @type {(error: unknown, message: string) => Outcome} */
function failure(error, message) {
  // SpiderMonkey throws this string. As a trap, it lets the host report that the memory limit was exceeded.
  if (error === "out of memory") throw new Error(error);
  log("warn", describeError(error));
  return { tag: "err", val: encode(message, false) };
}

reportTimerErrors(globalThis, (error) => {
  if (loading.isActive) throw error;
  const outcome = failure(error, `uncaught exception in a callback: ${messageOf(error)}`);
  endCall?.(outcome);
});
guardLoading(globalThis);

/**
 * Returns the component's `toolset` export.
 * @param {Instantiate} instantiate
 */
export async function start(instantiate) {
  const globals = new Globals();
  const { trace, toolset } = await firstRun(instantiate, globals);
  // A variable that only a library reads, such as DEBUG, is seldom set, and a second copy slows the build.
  const isLikelyUsed = trace.projectVariables.size + trace.placeholders.size > 0 || trace.wantedHost;
  const spare = isLikelyUsed || trace.listedVariables ? await prepareSpare(instantiate, trace, globals) : undefined;
  loading.trace = trace;
  loading.isActive = false;

  /** @type {(name: string, args: string) => Promise<Outcome>} */
  async function executeAfresh(name, args) {
    let fresh;
    try {
      globals.take();
      if (spare) Object.defineProperties(globalThis, spare.globals);
      const copy = spare?.copy ?? new Copy(instantiate, new Trace());
      loading.trace = copy.trace;
      fresh = await copy.toolset();
    } catch (error) {
      const missing = [...trace.placeholders.keys()].filter((variable) => !grantedVariables()[variable]);
      const cure = `\n  help: set ${missing.join(", ")} under \`env\` in the plugin's configuration`;
      return failure(error, `the plugin does not load: ${messageOf(error)}${missing.length > 0 ? cure : ""}`);
    }
    return fresh.execute(name, args);
  }

  const { isIndependent } = trace;
  return {
    definitions: toolset.definitions,

    /** @type {(name: string, args: string) => Outcome | Promise<Outcome>} */
    execute(name, args) {
      const holds = isIndependent || trace.holdsFor(grantedVariables());
      const outcome = holds ? toolset.execute(name, args) : executeAfresh(name, args);
      if (!(outcome instanceof Promise)) return outcome;
      return new Promise((resolve, reject) => outcome.then((endCall = resolve), reject));
    },
  };
}

/**
 * @param {Instantiate} instantiate
 * @param {Globals} globals
 */
async function firstRun(instantiate, globals) {
  /** @type {unknown[]} */
  const errors = [];
  /** @type {Map<string, string> | undefined} */
  let placeholders = new Map();
  while (placeholders && errors.length < MAX_ATTEMPTS) {
    const trace = new Trace(placeholders);
    const toolset = await new Copy(instantiate, trace).toolset().catch((error) => void errors.push(error));
    if (!toolset) {
      placeholders = nextPlaceholders(trace, errors.at(-1));
      globals.take();
    } else if (placeholders.size > 0 && JSON.stringify(toolset.definitions()).includes(PLACEHOLDER_HOST)) {
      const names = [...placeholders.keys()].join(", ");
      throw new Error(`a tool's definition contains a variable (${names}), but definitions are fixed by the build`);
    } else {
      return { trace, toolset };
    }
  }
  // The first error is the only one that no placeholder can have caused.
  throw errors[0];
}
