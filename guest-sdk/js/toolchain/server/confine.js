// Decides what a server's code can import. esbuild runs with the user's rights, and would follow an
// import to any of the user's files, and put that file in the plugin or in an error message.
//
// An import that leaves the project is treated exactly as one that is not found: it throws when it runs.

import { readFileSync, realpathSync } from "node:fs";
import { isBuiltin } from "node:module";
import { extname, join, posix, relative, sep } from "node:path";

import { sdkPath } from "../paths.js";
import { isWithin } from "./project.js";

/** @import { Loader, OnLoadArgs, OnResolveArgs, Plugin, PluginBuild } from "esbuild" */
/** @import { Project } from "./project.js" */

/** @type {Record<string, Loader | undefined>} */
const LOADERS = {
  ...{ "": "js", ".js": "js", ".mjs": "js", ".cjs": "js", ".jsx": "jsx", ".json": "json" },
  ...{ ".ts": "ts", ".mts": "ts", ".cts": "ts", ".tsx": "tsx" },
};

/** Packages that use sockets or threads for what a plugin can do without them. `src/server/packages` has stand-ins. */
const REPLACED = new Map([
  ["thread-stream", "thread-stream.cjs"],
  ["undici", "undici.js"],
]);

/** esbuild reads the file that a script's last such comment names, wherever it is. */
const NO_SOURCE_MAP = "\n//# sourceMappingURL=about:blank\n";

/** @type {(message: string, code: string) => string} */
const throwing = (message, code) => `throw Object.assign(new Error(${JSON.stringify(message)}), { code: "${code}" });`;
/** @type {(file: string, problem: string) => string} */
const unloadable = (file, problem) => throwing(`cannot load ${file}: ${problem}`, "ERR_NOT_BUNDLED");

/** A module that only runs `code`. It is CommonJS, so that any name can be imported from it. @type {(name: string, code: string) => object} */
const standIn = (name, code) => ({ path: `${name}.cjs`, namespace: "stand-in", pluginData: code });

/**
 * @param {Project} project
 * @param {string} tools
 * @param {Map<string, string>} broken The files that esbuild has failed on, each with the reason.
 * @returns {Plugin}
 */
export function confine(project, tools, broken) {
  const trusted = [join(tools, "node_modules"), sdkPath("")].map((folder) => realpathSync(folder));
  const isTrusted = (/** @type {string} */ path) => trusted.some((folder) => isWithin(path, folder));
  const inProject = (/** @type {string} */ path) => relative(project.folder, path).replaceAll(sep, "/");

  /** @type {(build: PluginBuild, args: OnResolveArgs) => Promise<import("esbuild").OnResolveResult | undefined>} */
  async function resolve(build, { path, importer, namespace, resolveDir, kind, pluginData }) {
    const isServers = namespace === "required" || (namespace === "file" && !isTrusted(importer));
    if (!isServers || importer.endsWith("<toolcrib>") || pluginData || isBuiltin(path)) return undefined;
    if (REPLACED.has(path)) return { path: sdkPath(`server/packages/${REPLACED.get(path)}`) };

    const found = await build.resolve(path, { kind, resolveDir, pluginData: "confined" });
    if (found.external && isBuiltin(found.path))
      return { path: found.path.replace(/^node:/, ""), namespace: "builtin" };
    const file = found.namespace === "file" ? project.file(found.path) : undefined;
    const problem = file && broken.get(file);
    if (problem) return standIn(file, unloadable(file, problem));
    // esbuild resolves it again, because a plugin's answer cannot say whether the package is of ES modules.
    if (file) return undefined;

    const source = path.startsWith(".") && project.script(posix.join(inProject(resolveDir), path));
    if (source) return { path: join(project.folder, source) };
    return standIn(path, throwing(`Cannot find module '${path}'`, "MODULE_NOT_FOUND"));
  }

  /** @param {OnLoadArgs} args */
  function load({ path, with: attributes }) {
    if (isTrusted(realpathSync(path))) return undefined;
    const file = project.file(path);
    // Only a pattern, such as `require("../../" + name)`, gets here without being resolved above.
    if (file === undefined) throw new Error("an import's pattern matches files outside the server's folder");
    if (file.endsWith(".node"))
      return { contents: `module.exports = __toolcrib.server.loadAddOn(${JSON.stringify(file)});` };
    const loader = LOADERS[extname(file)];
    if (attributes.type && attributes.type !== "json") return undefined;
    if (!loader) return { contents: `module.exports = {}; ${unloadable(file, "it is not JavaScript or JSON")}` };
    if (broken.has(file)) return { contents: unloadable(file, String(broken.get(file))) };
    const text = readFileSync(path, "utf8");
    return { contents: loader === "json" ? text : text + NO_SOURCE_MAP, loader };
  }

  return {
    name: "confine",
    setup(build) {
      build.onResolve({ filter: /^/ }, (args) => resolve(build, args));
      build.onLoad({ filter: /^/, namespace: "file" }, load);
      build.onLoad({ filter: /^/, namespace: "stand-in" }, ({ pluginData }) => ({ contents: pluginData }));
    },
  };
}
