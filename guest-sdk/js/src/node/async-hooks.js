// `node:async_hooks`. The engine cannot carry a value across an `await`, so a store is known only while
// its function runs synchronously.

import { unsupported } from "./unsupported.js";

class AsyncLocalStorage {
  /** @type {unknown[]} */
  #stores = [];
  /** The number of runs that have returned a promise which has not settled. */
  #pending = 0;

  /** @type {(store: unknown, callback: Function, ...args: unknown[]) => unknown} */
  run(store, callback, ...args) {
    this.#stores.push(store);
    try {
      const result = callback(...args);
      if (!(result instanceof Promise)) return result;
      this.#pending++;
      return result.finally(() => this.#pending--);
    } finally {
      this.#stores.pop();
    }
  }

  /** @type {(callback: Function, ...args: unknown[]) => unknown} */
  exit(callback, ...args) {
    return this.run(undefined, callback, ...args);
  }

  getStore() {
    if (this.#stores.length > 0 || this.#pending === 0) return this.#stores.at(-1);
    throw unsupported("AsyncLocalStorage.getStore() after an `await`", "the engine cannot track asynchronous context");
  }

  enterWith() {
    throw unsupported("AsyncLocalStorage.enterWith", "the engine cannot track asynchronous context");
  }

  disable() {
    this.#stores = [];
  }
}

class AsyncResource {
  /** @type {(callback: Function, self?: unknown, ...args: unknown[]) => unknown} */
  runInAsyncScope(callback, self, ...args) {
    return callback.apply(self, args);
  }

  /** @type {(callback: Function, self?: unknown) => Function} */
  bind(callback, self) {
    return self === undefined ? callback : callback.bind(self);
  }

  /** @type {(callback: Function, type?: string, self?: unknown) => Function} */
  static bind(callback, _type, self) {
    return new AsyncResource().bind(callback, self);
  }

  emitDestroy() {
    return this;
  }
}

export default { AsyncLocalStorage, AsyncResource };
