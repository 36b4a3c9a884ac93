// Makes the host's `start` and `wait` into promises. While `wait` blocks, the engine runs nothing. So it
// is called only when every promise job has run, and never for so long that a timer or a request is held up.

/** @import { loop as Loop } from "./loop.js" */
/** @import { CallOutcome, Host, ToolsImport } from "../wit.js" */

/** How long the engine waits for open requests between two checks of the calls, in milliseconds. */
const REQUEST_TURN = 2;
/** The longest wait, in milliseconds. The engine has tasks that `loop` does not list, such as `AbortSignal.timeout`. */
const MAX_WAIT = 20;

/**
 * @param {ToolsImport} host
 * @param {typeof Loop} loop
 * @returns {Host["tools"]}
 */
export function awaitableTools({ names, search, describe, start, wait }, loop) {
  /** The outstanding calls. The engine copies an array natively, and a map's keys one by one. @type {number[]} */
  const ids = [];
  /** @type {((outcome: CallOutcome) => void)[]} */
  const resolvers = [];

  function patience() {
    if (loop.openRequests > 0) return 0;
    if (loop.nextTimerDue === Infinity) return MAX_WAIT;
    return Math.min(Math.max(Math.ceil(loop.nextTimerDue - performance.now()), 0), MAX_WAIT);
  }

  function collect() {
    const finished = wait(new Uint32Array(ids), patience());
    if (finished) {
      const index = ids.indexOf(finished.id);
      ids.splice(index, 1);
      resolvers.splice(index, 1)[0]?.(finished.outcome);
    }
    if (ids.length > 0) loop.later(collect, !finished && loop.openRequests > 0 ? REQUEST_TURN : 0);
  }

  return {
    names,
    search,
    describe,
    call: (name, args) =>
      new Promise((resolve) => {
        ids.push(start(name, args));
        resolvers.push(resolve);
        if (ids.length === 1) loop.later(collect, 0);
      }),
  };
}
