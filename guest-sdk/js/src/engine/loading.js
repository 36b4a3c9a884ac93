// A plugin's modules load at build time, when there is no host and the engine traps on any call to one.
// This file replaces the globals that would trap with stubs, until loading has finished.

let loading = true;

export const isLoading = () => loading;

/** Marks the end of loading. The snapshot is taken next, so any code that runs later is part of a call. */
export function finishLoading() {
  loading = false;
}

/**
 * Makes a method call `stub` while the plugin loads. The wrapper checks on each call and is never
 * removed, because a package may keep a reference to it and use it in a tool.
 *
 * @param {object} owner
 * @param {string} name
 * @param {() => unknown} stub
 */
function stubWhileLoading(owner, name, stub) {
  const real = Reflect.get(owner, name);
  Reflect.set(owner, name, (/** @type {unknown[]} */ ...args) => (loading ? stub() : real.apply(owner, args)));
}

/** @param {typeof globalThis} global */
export function guardLoading(global) {
  // Many packages call `Math.random()` as they load, often just for an id. They get a fixed sequence.
  let state = 0x2545f491;
  stubWhileLoading(global.Math, "random", () => (state = (state * 48271) % 0x7fffffff) / 0x7fffffff);

  // These throw instead of returning a fake value: a key generated now would be the same in every call.
  /** @type {[object, string][]} */
  const refused = [
    [global.crypto, "getRandomValues"],
    [global.crypto, "randomUUID"],
    [global, "fetch"],
    [global, "setTimeout"],
    [global, "setInterval"],
  ];
  for (const [owner, name] of refused) {
    stubWhileLoading(owner, name, () => {
      throw new Error(`${name}() works only inside a tool, because a module's top level runs once, during the build`);
    });
  }
}
