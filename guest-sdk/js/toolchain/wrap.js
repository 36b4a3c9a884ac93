// Makes a bundle into a function, so that `src/engine/start.js` can run the top level more than once.
//
// The entry imports everything dynamically, so esbuild puts each module in a function that runs on first use.

import { sdkPath } from "./paths.js";

/** @param {string} main The project's main file. It comes first, so that where two names clash the SDK's changes. */
export const entry = (main) => `
  __toolcrib.main = () => import(${JSON.stringify(main)});
  __toolcrib.engine = () => import(${JSON.stringify(sdkPath("engine/start.js"))});
  __toolcrib.sdk = () => import(${JSON.stringify(sdkPath("engine/exports.js"))});
`;

export const BANNER = "function __toolcribBundle(__toolcrib) {";

/**
 * A function cannot contain an import, so each of the host's interfaces becomes a module that reads a variable.
 *
 * @param {string[]} interfaces Receives the names of the interfaces that are imported.
 * @returns {import("esbuild").Plugin}
 */
export const hostImports = (interfaces) => ({
  name: "host-imports",
  setup(build) {
    build.onResolve({ filter: /^(toolcrib|wasi):/ }, ({ path }) => ({ path, namespace: "host", sideEffects: false }));
    build.onLoad({ filter: /^/, namespace: "host" }, ({ path }) => {
      interfaces.push(path);
      return { contents: `module.exports = ${variableFor(path)};` };
    });
  },
});

/** @param {string} name */
const variableFor = (name) => `__toolcrib_${name.replace(/\W/g, "_")}`;

/**
 * Lets the SDK see each module start and end, by wrapping esbuild's two helpers. No line moves.
 * @param {string} code
 */
export const trackModules = (code) =>
  code.replace(
    /^var (__esm|__commonJS) = /gm,
    "var $1 = (definition) => __toolcrib.track(definition, $1$$(definition)), $1$$ = ",
  );

/**
 * Returns the end of the bundle. Imports are hoisted, so they can come last, where they move no line.
 *
 * @param {string[]} interfaces
 * @param {string} setup Statements to run before any of the bundle's modules.
 */
export const footer = (interfaces, setup) => `}
import "./prelude.js";
${interfaces
  .toSorted()
  .map((name) => `import * as ${variableFor(name)} from ${JSON.stringify(name)};`)
  .join("\n")}
${setup}
const __toolcribLink = { track: (_, load) => load };
__toolcribBundle(__toolcribLink);
export const toolset = await (await __toolcribLink.engine()).start(__toolcribBundle);
`;
