// When several of the engine's timers are due, it runs them in any order. This keeps the timers in a
// queue, by when they are due, and has the engine wait only for the first.

import { loop } from "./loop.js";

/** @typedef {{ id: number, due: number, delay: number, repeats: boolean, run: () => void }} Timer */

/** @param {typeof globalThis} global */
export function queueTimers(global) {
  const { setTimeout, clearTimeout } = global;
  /** @type {Timer[]} */
  const queue = [];
  let lastId = 0;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  let waiting;

  function waitForFirst() {
    if (waiting !== undefined) clearTimeout.call(global, waiting);
    const [first] = queue;
    loop.nextTimerDue = first?.due ?? Infinity;
    waiting = first && setTimeout.call(global, runFirst, Math.max(0, Math.ceil(first.due - performance.now())));
  }

  /** @param {Omit<Timer, "due">} timer */
  function insert(timer) {
    const due = performance.now() + timer.delay;
    const index = queue.findLastIndex((other) => other.due <= due) + 1;
    queue.splice(index, 0, { ...timer, due });
    return index;
  }

  // One timer for each of the engine's, so that promises settle between two callbacks.
  function runFirst() {
    const timer = queue.shift();
    waiting = undefined;
    if (timer?.repeats) insert(timer);
    waitForFirst();
    timer?.run();
  }

  /** @type {(repeats: boolean) => (callback: unknown, delay?: unknown, ...args: unknown[]) => number} */
  const starter =
    (repeats) =>
    (callback, delay, ...args) => {
      if (typeof callback !== "function") throw new TypeError("a timer's callback must be a function");
      const timer = { id: ++lastId, delay: Math.max(0, Number(delay) | 0), repeats, run: () => callback(...args) };
      if (insert(timer) === 0) waitForFirst();
      return timer.id;
    };

  /** @param {unknown} id */
  function clear(id) {
    const index = queue.findIndex((timer) => timer.id === Number(id));
    if (index >= 0) queue.splice(index, 1);
    if (index === 0) waitForFirst();
  }

  Object.assign(global, {
    setTimeout: starter(false),
    setInterval: starter(true),
    clearTimeout: clear,
    clearInterval: clear,
  });
}
