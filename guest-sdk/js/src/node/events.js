// `node:events`: the `events` package, and what Node has added since.

import EventEmitter from "polyfill:events/";

/** @typedef {{ signal?: AbortSignal, close?: string[] }} Options */

/** @param {AbortSignal | undefined} signal */
const abortError = (signal) =>
  Object.assign(new Error("The operation was aborted", { cause: signal?.reason }), {
    name: "AbortError",
    code: "ABORT_ERR",
  });

/**
 * Adds a listener to an emitter or an `EventTarget`, and returns a function that removes it.
 * @type {(source: any, name: string, listener: (...args: any[]) => void) => () => void}
 */
function listen(source, name, listener) {
  const [add, remove] = source.on ? ["on", "removeListener"] : ["addEventListener", "removeEventListener"];
  source[add](name, listener);
  return () => source[remove](name, listener);
}

/** @type {(source: any, name: string, options?: Options) => AsyncIterableIterator<unknown[]>} */
function on(source, name, { signal, close = [] } = {}) {
  if (signal?.aborted) throw abortError(signal);
  /** @type {unknown[][]} */
  const queue = [];
  let wake = () => {};
  /** @type {{ error?: unknown } | undefined} */
  let end;
  const finish = (how = {}) => {
    end ??= how;
    removers.forEach((remove) => remove?.());
    wake();
  };
  const removers = [
    listen(source, name, (...args) => (queue.push(args), wake())),
    source.on && name !== "error" ? listen(source, "error", (error) => finish({ error })) : undefined,
    signal && listen(signal, "abort", () => finish({ error: abortError(signal) })),
    ...close.map((event) => listen(source, event, () => finish())),
  ];
  return (async function* () {
    try {
      while (queue.length > 0 || !end) {
        const args = queue.shift();
        if (args) yield args;
        else await new Promise((resolve) => (wake = () => resolve(undefined)));
      }
      if ("error" in end) throw end.error;
    } finally {
      finish();
    }
  })();
}

const { once } = EventEmitter;

export default Object.assign(EventEmitter, {
  on,
  /** @type {(source: any, name: string, options?: Options) => Promise<unknown>} */
  async once(source, name, options) {
    if (!options?.signal) return once(source, name);
    for await (const args of on(source, name, options)) return args;
  },
  /** @type {(source: any, name: string) => unknown[]} */
  getEventListeners: (source, name) => source.listeners(name),
  /** An `EventTarget` has no maximum. @type {(count: number, ...sources: any[]) => void} */
  setMaxListeners(count, ...sources) {
    if (sources.length === 0) EventEmitter.defaultMaxListeners = count;
    sources.forEach((source) => source.setMaxListeners?.(count));
  },
  /** @type {(source: any) => number} */
  getMaxListeners: (source) => source.getMaxListeners?.() ?? Infinity,
  /** @type {(signal: AbortSignal, listener: () => void) => Disposable} */
  addAbortListener(signal, listener) {
    if (signal.aborted) queueMicrotask(listener);
    return { [Symbol.dispose]: listen(signal, "abort", listener) };
  },
});
