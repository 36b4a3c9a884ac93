// A plugin's modules load at build time, when there is no host and the engine traps on any call to one.
// This file replaces the globals that would trap with stubs, until loading has finished.

import { Trace } from "./trace.js";

/** The run of the top level that is in progress at build time, or whose result a call uses. */
export const loading = { isActive: true, trace: new Trace() };

/**
 * Makes a method call `stub` while the plugin loads. The wrapper checks on each call and is never
 * removed, because a package may keep a reference to it and use it in a tool.
 *
 * @param {object} owner
 * @param {string} name
 * @param {(...args: any[]) => unknown} stub
 */
function stubWhileLoading(owner, name, stub) {
  const real = Reflect.get(owner, name);
  Reflect.set(owner, name, (/** @type {unknown[]} */ ...args) =>
    loading.isActive ? stub(...args) : real.apply(owner, args),
  );
}

/** @param {typeof globalThis} global */
export function guardLoading(global) {
  // Many packages call `Math.random()` as they load, often just for an id. They get a fixed sequence.
  let state = 0x2545f491;
  const next = () => (state = (state * 48271) % 0x7fffffff);
  stubWhileLoading(global.Math, "random", () => next() / 0x7fffffff);
  stubWhileLoading(global.performance, "now", () => 0);
  // The engine aborts if this is read before a call has set it.
  const { performance } = global;
  const origin = () => Reflect.get(Object.getPrototypeOf(performance), "timeOrigin", performance);
  Object.defineProperty(performance, "timeOrigin", {
    get: () => (loading.isActive ? Date.now() : origin()),
    configurable: true,
  });
  for (const name of ["clearTimeout", "clearInterval"]) stubWhileLoading(global, name, () => undefined);

  /** @param {ArrayBufferView} view */
  const fill = (view) => {
    new Uint8Array(view.buffer, view.byteOffset, view.byteLength).forEach((_, index, all) => (all[index] = next()));
    return view;
  };
  const refuseFetch = () => {
    throw new Error("fetch() works only inside a tool, because a module's top level runs during the build");
  };
  // These let the build get the tools' definitions. No call sees what they return: each runs the module again.
  /** @type {[object, string, (...args: any[]) => unknown][]} */
  const provisional = [
    [global.crypto, "getRandomValues", fill],
    [global.crypto, "randomUUID", () => `00000000-0000-4000-8000-${String(next()).padStart(12, "0")}`],
    [global, "fetch", refuseFetch],
    [global, "setTimeout", next],
    [global, "setInterval", next],
  ];
  for (const [owner, name, stub] of provisional) {
    stubWhileLoading(owner, name, (...args) => {
      loading.trace.wantHost();
      return stub(...args);
    });
  }
}
