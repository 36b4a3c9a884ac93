// Counts what a script is waiting for. The engine does not say, and traps when it has nothing left to do.

import { origins } from "./errors.js";

/** When the script has ended, it is not kept running for a timer longer than this, in milliseconds. */
const MAX_TRAILING_DELAY = 1000;
/** The engine has brief tasks that are not counted, so a script is stuck only after several checks. */
const [CHECK_INTERVAL, IDLE_CHECKS] = [50, 4];

const { setTimeout, setInterval, clearTimeout, queueMicrotask, fetch } = globalThis;
const timeoutSignal = AbortSignal.timeout;

export const pending = {
  calls: 0,
  requests: 0,
  /** Each timer's delay, which is infinite if it repeats. @type {Map<number, number>} */
  timers: new Map(),
  /** Whether anything has started since the last check. */
  isFresh: false,
};

/**
 * Replaces the globals that start work.
 * @param {(error: unknown) => void} fail Gets what a callback throws.
 */
export function trackPending(fail) {
  /** @type {(callback: Function, args: unknown[]) => void} */
  const guarded = (callback, args) => {
    try {
      const result = callback(...args);
      if (result instanceof Promise) result.catch(fail);
    } catch (error) {
      fail(error);
    }
  };
  /** @type {(repeats: boolean) => (callback: unknown, delay?: number, ...args: unknown[]) => number} */
  const starter =
    (repeats) =>
    (callback, delay, ...args) => {
      if (typeof callback !== "function") throw new TypeError("a timer's callback must be a function");
      const fire = () => {
        if (!repeats) pending.timers.delete(id);
        guarded(callback, args);
      };
      const id = Number((repeats ? setInterval : setTimeout)(fire, delay));
      pending.timers.set(id, repeats ? Infinity : Number(delay) || 0);
      pending.isFresh = true;
      return id;
    };
  /** @param {unknown} id */
  const clear = (id) => void (pending.timers.delete(Number(id)) && clearTimeout(Number(id)));

  Object.assign(globalThis, {
    setTimeout: starter(false),
    setInterval: starter(true),
    clearTimeout: clear,
    clearInterval: clear,
    queueMicrotask: (/** @type {Function} */ callback) => queueMicrotask(() => guarded(callback, [])),
    fetch: (/** @type {Parameters<typeof fetch>} */ ...args) => track("requests", fetch(...args)),
  });
  AbortSignal.timeout = (delay) => {
    const signal = timeoutSignal.call(AbortSignal, delay);
    // This only shows that something is still to happen.
    starter(false)(() => {}, delay);
    return signal;
  };
}

/**
 * Counts `work` until it settles, and records where the script started it.
 *
 * @template T
 * @param {"calls" | "requests"} kind
 * @param {Promise<T>} work
 */
export async function track(kind, work) {
  const origin = new Error();
  pending[kind]++;
  pending.isFresh = true;
  try {
    return await work;
  } catch (error) {
    if (error instanceof Error) origins.set(error, origin);
    throw error;
  } finally {
    pending[kind]--;
  }
}

/** @param {() => void} report Called if nothing is left that could settle a promise. */
export function whenStuck(report, idleChecks = 0) {
  setTimeout(() => {
    const isIdle = !pending.isFresh && pending.calls + pending.requests + pending.timers.size === 0;
    pending.isFresh = false;
    if (isIdle && idleChecks + 1 === IDLE_CHECKS) report();
    else whenStuck(report, isIdle ? idleChecks + 1 : 0);
  }, CHECK_INTERVAL);
}

/** Whether the script has left a call, a request or a short timer behind. */
const hasTrailingWork = () =>
  pending.calls + pending.requests > 0 ||
  (pending.timers.size > 0 && [...pending.timers.values()].some((delay) => delay <= MAX_TRAILING_DELAY));

/** Waits until the script has no such work left. Each check follows the promise jobs, which may start more. */
export async function finishTrailingWork() {
  do await new Promise((resolve) => setTimeout(resolve, hasTrailingWork() ? 5 : 0));
  while (hasTrailingWork());
}
