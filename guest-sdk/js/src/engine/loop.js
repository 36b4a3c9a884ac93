// What the engine's event loop is waiting for. It cannot wait for a call to a tool, so `tools.js` takes turns with it.

// The engine's own, which `timer-queue.js` replaces after this module has loaded.
const { setTimeout } = globalThis;

export const loop = {
  openRequests: 0,
  /** When the first timer is due, by `performance.now()`. */
  nextTimerDue: Infinity,
  /** @type {(task: () => void, delay: number) => void} Runs a task that does not count as a timer. */
  later: (task, delay) => void setTimeout.call(globalThis, task, delay),
};
