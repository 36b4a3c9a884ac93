// A plugin's modules load during the build, where the engine traps on any use of the outside world.

let loading = true;

export const isLoading = () => loading;

/** Marks the end of the snapshot: whatever runs later is part of a call. */
export function finishLoading() {
  loading = false;
}

/**
 * Replaces a method while the plugin loads. The switch is inside the replacement, because a package
 * may keep the function for later.
 *
 * @param {object} owner
 * @param {string} name
 * @param {() => unknown} standIn
 */
function whileLoading(owner, name, standIn) {
  const real = Reflect.get(owner, name);
  Reflect.set(owner, name, (/** @type {unknown[]} */ ...args) => (loading ? standIn() : real.apply(owner, args)));
}

/** @param {typeof globalThis} global */
export function guardLoading(global) {
  // Many packages draw a number as they load, if only to name something.
  let state = 0x2545f491;
  whileLoading(global.Math, "random", () => (state = (state * 48271) % 0x7fffffff) / 0x7fffffff);

  // These get no stand-in: a key drawn now would be the same in every call.
  /** @type {[object, string][]} */
  const refused = [
    [global.crypto, "getRandomValues"],
    [global.crypto, "randomUUID"],
    [global, "fetch"],
    [global, "setTimeout"],
    [global, "setInterval"],
  ];
  for (const [owner, name] of refused) {
    whileLoading(owner, name, () => {
      throw new Error(`${name}() works only inside a tool, because a module's top level runs once, during the build`);
    });
  }
}
