// Resolves Node's modules to the SDK's versions in `src/node`, and those versions' polyfills to the toolchain's.

import { realpathSync } from "node:fs";
import { builtinModules, createRequire, isBuiltin } from "node:module";

import { sdkPath } from "./paths.js";

const require = createRequire(import.meta.url);

/** @param {string} name */
const unenv = (name) => `polyfill:unenv/node/${name}`;
/** @param {string} name */
const own = (name) => sdkPath(`node/${name}.js`);

/**
 * Where each module comes from: a file whose default export it is, and the property of that export.
 * @type {Record<string, [source: string, property?: string] | undefined>}
 */
const SOURCES = {
  assert: ["polyfill:assert/"],
  "assert/strict": ["polyfill:assert/", "strict"],
  async_hooks: [own("async-hooks")],
  buffer: [own("buffer")],
  console: [own("small"), "console"],
  constants: [unenv("constants")],
  crypto: [own("crypto")],
  diagnostics_channel: [own("diagnostics-channel")],
  events: [own("events")],
  fs: [own("fs")],
  "fs/promises": [own("fs-promises")],
  http: [own("http"), "http"],
  https: [own("http"), "https"],
  module: [own("small"), "module"],
  net: [own("small"), "net"],
  os: [own("os")],
  path: [own("path")],
  "path/posix": [own("path")],
  perf_hooks: [own("small"), "perfHooks"],
  process: [own("process")],
  punycode: [unenv("punycode")],
  querystring: [unenv("querystring")],
  stream: [own("stream")],
  "stream/consumers": [own("stream-consumers")],
  "stream/promises": [own("stream"), "promises"],
  "stream/web": [own("small"), "webStreams"],
  string_decoder: ["polyfill:string_decoder/"],
  timers: [own("timers")],
  "timers/promises": [own("timers"), "promises"],
  tls: [own("small"), "tls"],
  tty: [own("small"), "tty"],
  url: [unenv("url")],
  util: [own("util")],
  "util/types": [own("util"), "types"],
  worker_threads: [own("small"), "workerThreads"],
  zlib: [own("zlib")],
};

/** What an MCP server has in place of those, since it is a whole program and not a library. @type {typeof SOURCES} */
const SERVER_SOURCES = {
  ...SOURCES,
  async_hooks: [sdkPath("server/node/async-hooks.js")],
  console: [sdkPath("server/node/console.js")],
  readline: [sdkPath("server/node/readline.js")],
  "readline/promises": [sdkPath("server/node/readline.js"), "promises"],
  ...Object.fromEntries(
    ["dns", "module", "net", "os", "util"].map((name) => [name, [sdkPath(`server/node/${name}.js`)]]),
  ),
};

/**
 * Tables that are the same on every platform, and are copied from the Node that runs the build.
 * @type {Record<string, string[] | undefined>}
 */
const TABLES = {
  crypto: ["constants"],
  http: ["METHODS", "STATUS_CODES", "maxHeaderSize"],
  http2: ["constants"],
  module: ["builtinModules"],
  zlib: ["constants"],
};

/** Packages that the polyfills import by a name that would not find the module that the plugin uses. */
const SAME_AS_BUILTIN = /^(process|string_decoder|util)\/$/;

/**
 * Returns a CommonJS module, because both `import` and `require` treat one as they treat Node's own.
 * @param {string} name
 * @param {typeof SOURCES} sources
 */
function moduleSource(name, sources) {
  const [source, property] = sources[name] ?? [];
  const real = require(`node:${name}`);
  // Code tests whether `process` has a function before it calls one, since many depend on the platform.
  const functions = Object.keys(name === "process" ? {} : real).filter(
    (key) => !key.startsWith("_") && typeof real[key] === "function",
  );
  const tables = Object.fromEntries((TABLES[name] ?? []).map((key) => [key, real[key]]));
  const empty = isBuiltin(`${name}/promises`) ? `{ promises: require("node:${name}/promises") }` : "{}";
  return `
    const { complete } = require(${JSON.stringify(own("unsupported"))});
    const source = ${source ? `require(${JSON.stringify(source)})` : empty};
    const provided = (source.default ?? source)${property ? `.${property}` : ""};
    module.exports = complete(provided, ${JSON.stringify(name)}, ${JSON.stringify(functions)}, ${JSON.stringify(tables)});
  `;
}

/**
 * @param {string} tools The folder where the toolchain's packages are installed.
 * @param {boolean} isForNode If not, only the SDK and its polyfills may import more than `node:fs/promises`.
 * @param {boolean} isServer
 * @returns {import("esbuild").Plugin}
 */
export const builtins = (tools, isForNode, isServer = false) => ({
  name: "builtins",
  setup(build) {
    const trusted = [realpathSync(tools) + "/node_modules", sdkPath("")].map((path) => path.replaceAll("\\", "/"));
    const filter = new RegExp(`^(node:.*|(${builtinModules.join("|")})/?)$`);

    build.onResolve({ filter }, ({ path, importer, pluginData }) => {
      if (pluginData === "polyfill") return undefined;
      const isTrusted = trusted.some((folder) => importer.replaceAll("\\", "/").startsWith(folder));
      const name = isTrusted && SAME_AS_BUILTIN.test(path) ? path.slice(0, -1) : path;
      if (!isBuiltin(name) || !(isForNode || isTrusted || path === "node:fs/promises")) return undefined;
      return { path: name.replace(/^node:/, ""), namespace: "builtin", sideEffects: false };
    });
    build.onLoad({ filter: /^/, namespace: "builtin" }, ({ path }) => ({
      contents: moduleSource(path, isServer ? SERVER_SOURCES : SOURCES),
      resolveDir: sdkPath(""),
    }));
    build.onResolve({ filter: /^polyfill:/ }, async ({ path, kind }) => {
      const options = { kind, resolveDir: tools, pluginData: "polyfill" };
      const { errors, path: found } = await build.resolve(path.slice("polyfill:".length), options);
      return { errors, path: found, sideEffects: false };
    });
  },
});
