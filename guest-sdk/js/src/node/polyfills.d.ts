/** A package that is installed with the toolchain. `toolchain/builtins.js` resolves these names. */
declare module "polyfill:*";

/** Whether the project gets its packages' builds for Node. The bundler replaces it with a constant. */
declare const __toolcribIsForNode: boolean;

/** Whether the plugin has `Buffer` and `setImmediate`. The bundler replaces it with a constant. */
declare const __toolcribHasNodeGlobals: boolean;
