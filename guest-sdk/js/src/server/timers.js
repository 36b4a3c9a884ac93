// A server's timers. The build has no clock, so there they are only recorded, and run when the start can
// make no other progress. Those that are left are in the snapshot, and each call sets them going.

import { loading } from "../engine/loading.js";
import nodeTimers, { Timeout } from "../node/timers.js";

/** @import { Trace } from "../engine/trace.js" */
/** @typedef {{ run(): void, delay: number, repeats: boolean, due: number, owner: Trace, started?: unknown }} Timer */

/** The engine cannot say when its microtasks are done, so the build lets this many rounds of them pass. */
const ROUNDS_BEFORE_A_TIMER = 2000;
const ROUNDS_BEFORE_GIVING_UP = 100_000;
/** The maximum number of timers that the build runs while it waits for one thing. */
const MAX_TIMERS = 300;

/** @type {Map<number, Timer>} */
const timers = new Map();
let [lastId, now] = [0, 0];
/** @type {Pick<typeof globalThis, "setTimeout" | "clearTimeout">} */
let engine;

/** Each copy of the server has timers of its own. */
export const pendingTimers = () => [...timers].filter(([, { owner }]) => owner === loading.trace);

/** @type {(id: number, timer: Timer, delay: number) => void} */
function start(id, timer, delay) {
  timer.due = now + delay;
  if (!loading.isActive) timer.started = engine.setTimeout(() => fire(id, timer), delay);
}

/** @type {(id: number, timer: Timer) => void} */
function fire(id, timer) {
  if (timer.repeats) start(id, timer, timer.delay);
  else timers.delete(id);
  timer.run();
}

/** @param {boolean} repeats */
const starter =
  (repeats) =>
  /** @type {(callback: Function, delay?: number, ...args: unknown[]) => Timeout} */
  (callback, delay, ...args) => {
    if (typeof callback !== "function") throw new TypeError("a timer's callback must be a function");
    if (loading.isActive) loading.trace.markModule();
    const timeout = new Timeout(() => {
      const run = () => callback.apply(timeout, args);
      const timer = { run, delay: Math.max(0, Number(delay) | 0), repeats, due: 0, owner: loading.trace };
      timers.set(++lastId, timer);
      start(lastId, timer, timer.delay);
      return lastId;
    });
    return timeout;
  };

/** @param {unknown} timeout */
function clear(timeout) {
  const { started } = timers.get(Number(timeout)) ?? {};
  if (timeout instanceof Timeout) timeout.close();
  else if (timers.delete(Number(timeout)) && started) engine.clearTimeout(Number(started));
}

export function installTimers() {
  engine = { setTimeout: globalThis.setTimeout, clearTimeout: globalThis.clearTimeout };
  Object.assign(globalThis, {
    setTimeout: Object.assign(starter(false), nodeTimers.setTimeout),
    setInterval: starter(true),
    clearTimeout: clear,
    clearInterval: clear,
  });
  // The engine's own needs a host.
  AbortSignal.timeout = (delay) => {
    const controller = new AbortController();
    const abort = () => controller.abort(new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    starter(false)(abort, delay);
    return controller.signal;
  };
}

/** Sets going, in a call, the timers that the build left. */
export function resumeTimers() {
  if (timers.size > 0) pendingTimers().forEach(([id, timer]) => start(id, timer, timer.due - now));
}

/** Waits in a call, without a timer that would count as the server's. @param {number} delay */
export const sleep = (delay) => new Promise((resolve) => engine.setTimeout(resolve, delay));

/**
 * The build's event loop. Returns whether `isDone` came true.
 *
 * @param {() => boolean} isDone
 * @param {number} [patience] Timers that are due later than this, in milliseconds, do not run.
 */
export async function runUntil(isDone, patience = Infinity) {
  const deadline = now + patience;
  for (let count = 0; count < MAX_TIMERS; count++) {
    if (await pass(ROUNDS_BEFORE_A_TIMER, isDone)) return true;
    const [next] = pendingTimers().sort(([, a], [, b]) => a.due - b.due);
    if (!next || next[1].due > deadline) {
      if (patience < Infinity) return false;
      if (await pass(ROUNDS_BEFORE_GIVING_UP, () => isDone() || pendingTimers().length > 0)) continue;
      return false;
    }
    now = next[1].due;
    // As a microtask, so that what it throws is reported as uncaught.
    queueMicrotask(() => fire(...next));
  }
  return isDone();
}

/** @type {(rounds: number, isDone: () => boolean) => Promise<boolean>} */
async function pass(rounds, isDone) {
  for (let round = 0; round < rounds; round++) {
    await undefined;
    if (round % 16 === 0 && isDone()) return true;
  }
  return false;
}
