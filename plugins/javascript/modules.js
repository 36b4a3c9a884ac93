// What `require` and `import` find. Every module is loaded by the build, so using one costs a script nothing.

import { packages } from "./packages.js";

/** @type {Record<string, unknown>} */
const NODE = {
  assert: require("node:assert"),
  "assert/strict": require("node:assert/strict"),
  buffer: require("node:buffer"),
  crypto: require("node:crypto"),
  events: require("node:events"),
  fs: require("node:fs"),
  "fs/promises": require("node:fs/promises"),
  http: require("node:http"),
  https: require("node:https"),
  os: require("node:os"),
  path: require("node:path"),
  perf_hooks: require("node:perf_hooks"),
  process: require("node:process"),
  querystring: require("node:querystring"),
  stream: require("node:stream"),
  "stream/promises": require("node:stream/promises"),
  string_decoder: require("node:string_decoder"),
  timers: require("node:timers"),
  "timers/promises": require("node:timers/promises"),
  url: require("node:url"),
  util: require("node:util"),
  zlib: require("node:zlib"),
};

/** @param {string} name */
export function requireModule(name) {
  if (Object.hasOwn(packages, name)) return packages[name];
  const bare = String(name).replace(/^node:/, "");
  if (Object.hasOwn(NODE, bare)) return NODE[bare];
  const known = [...Object.keys(packages), ...Object.keys(NODE)].join(", ");
  const message = `cannot find the module "${name}". \`tools\` and \`fetch\` are globals, and the modules are: ${known}`;
  throw Object.assign(new Error(message), { code: "MODULE_NOT_FOUND" });
}

/**
 * Returns a module as `import` sees it.
 *
 * @param {string} name
 * @param {string[]} wanted The exports that the script names.
 */
export function importModule(name, wanted = []) {
  const exports = Object(requireModule(name));
  const isModule = exports.__esModule && "default" in exports;
  const namespace = isModule ? exports : { ...exports, default: exports };
  const missing = wanted.find((key) => !(key in namespace));
  if (missing !== undefined) throw new SyntaxError(`the module "${name}" has no export named "${missing}"`);
  return namespace;
}
