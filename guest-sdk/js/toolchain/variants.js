// Many packages have one build for Node and another for browsers. A project gets the browser builds,
// which are smaller, unless it shows that it is written for Node. Then it gets what its tests run.
//
// In both cases a build that `exports` offers for workers comes first, since it needs no sockets.

import { readFileSync } from "node:fs";
import { resolve } from "node:path";

/** @import { BuildOptions, Metafile } from "esbuild" */

/** @type {BuildOptions} */
export const FOR_BROWSER = { platform: "browser", conditions: ["worker", "module"] };
/** @type {BuildOptions} */
export const FOR_NODE = { platform: "node", conditions: ["worker", "module"] };

const BROWSER_BUILD = /node_modules\/(?!.*node_modules).*\bbrowser\b/;
const NOT_THE_PROJECTS = /(^|\/)(node_modules|guest-sdk\/js\/src)\//;
const NODE_GLOBAL = /\bBuffer\.|\b__dirname\b|\bsetImmediate\(|\.unref\(\)/;
const OWN_BUFFER = /["']buffer\/?["']/;

/**
 * Whether a project that could be bundled for a browser should be bundled for Node instead.
 *
 * @param {Metafile} metafile
 * @param {string} project
 */
export function wantsNode({ inputs }, project) {
  return Object.keys(inputs).some((path) => {
    if (!/^[^:]*\.[cm]?[jt]sx?$/.test(path)) return false;
    const source = () => readFileSync(resolve(project, path), "utf8");
    // A browser build that parses markup counts on a page, where the build for Node brings a parser.
    if (BROWSER_BUILD.test(path)) return /\bDOMParser\b/.test(source());
    return !NOT_THE_PROJECTS.test(path) && NODE_GLOBAL.test(source()) && !OWN_BUFFER.test(source());
  });
}

/** Spells each use of these globals in one way, for `usesNodeGlobals` to find. */
export const NODE_GLOBALS = { Buffer: "globalThis.Buffer", setImmediate: "globalThis.setImmediate" };

/** @param {string} code */
export const usesNodeGlobals = (code) => Object.values(NODE_GLOBALS).some((name) => code.includes(name));
