// What the toolchain has put in the bundle for the client.

/** @type {import("./types.js").Settings} */
export const settings = Reflect.get(globalThis, "__toolcribSettings");
/** @type {import("./types.js").Contents} */
export const contents = Reflect.get(globalThis, "__toolcribContents");
