// `node:timers` and `node:timers/promises`. A call ends when its tool returns, whatever timers are
// pending, so `ref` and `unref` only set what `hasRef` reports.

/** @typedef {(...args: any[]) => void} Callback */
/** @typedef {{ signal?: AbortSignal }} Options */

// Not the free names, which the bundler may replace with this module's own functions.
const engine = globalThis;

export class Timeout {
  #hasRef = true;
  #id = 0;
  #start;

  /** @param {() => unknown} start */
  constructor(start) {
    this.#start = start;
    this.#id = Number(start());
  }

  ref() {
    this.#hasRef = true;
    return this;
  }

  unref() {
    this.#hasRef = false;
    return this;
  }

  hasRef() {
    return this.#hasRef;
  }

  refresh() {
    engine.clearTimeout(this.#id);
    this.#id = Number(this.#start());
    return this;
  }

  close() {
    engine.clearTimeout(this.#id);
    this.#start = () => 0;
    return this;
  }

  [Symbol.toPrimitive]() {
    return this.#id;
  }
}

/** @param {Timeout | number | undefined} timer */
function clear(timer) {
  if (timer instanceof Timeout) timer.close();
  else if (timer) engine.clearTimeout(timer);
}

/** @type {(callback: Callback, delay?: number, ...args: unknown[]) => Timeout} */
const setTimeout = (callback, delay = 0, ...args) => new Timeout(() => engine.setTimeout(callback, delay, ...args));

/** @type {(callback: Callback, delay?: number, ...args: unknown[]) => Timeout} */
const setInterval = (callback, delay = 0, ...args) => new Timeout(() => engine.setInterval(callback, delay, ...args));

/** @type {(callback: Callback, ...args: unknown[]) => Timeout} */
function setImmediate(callback, ...args) {
  if (!__toolcrib.loading.isActive) return setTimeout(callback, 0, ...args);
  // The build has no timers, but it does run microtasks.
  let isCleared = false;
  queueMicrotask(() => isCleared || callback(...args));
  const timer = new Timeout(() => 0);
  return Object.assign(timer, { close: () => ((isCleared = true), timer) });
}

/** @type {(schedule: (callback: Callback) => Timeout, value: unknown, options?: Options) => Promise<unknown>} */
const wait = (schedule, value, { signal } = {}) =>
  new Promise((resolve, reject) => {
    const abort = () => {
      timer.close();
      const error = new Error("The operation was aborted", { cause: signal?.reason });
      reject(Object.assign(error, { name: "AbortError", code: "ABORT_ERR" }));
    };
    const timer = schedule(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    });
    if (signal?.aborted) abort();
    else signal?.addEventListener("abort", abort);
  });

const promises = {
  /** @type {(delay?: number, value?: unknown, options?: Options) => Promise<unknown>} */
  setTimeout: (delay, value, options) => wait((callback) => setTimeout(callback, delay), value, options),
  /** @type {(value?: unknown, options?: Options) => Promise<unknown>} */
  setImmediate: (value, options) => wait(setImmediate, value, options),
  /** @param {number} [delay] @param {unknown} [value] @param {Options} [options] */
  async *setInterval(delay, value, options) {
    for (;;) yield await promises.setTimeout(delay, value, options);
  },
  scheduler: {
    /** @type {(delay: number, options?: Options) => Promise<unknown>} */
    wait: (delay, options) => promises.setTimeout(delay, undefined, options),
    yield: () => promises.setImmediate(),
  },
};

const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

export default {
  setTimeout: Object.assign(setTimeout, { [PROMISIFIED]: promises.setTimeout }),
  setImmediate: Object.assign(setImmediate, { [PROMISIFIED]: promises.setImmediate }),
  setInterval,
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
  promises,
};
