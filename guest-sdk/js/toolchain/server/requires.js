// Finds the modules that a server may load in ways that esbuild does not follow: through `createRequire`, or
// by a path that it computes. The bundle gets them in a table, which `src/server/modules.js` searches.

import { isBuiltin } from "node:module";
import { dirname, join, posix } from "node:path";

/** @import { Module } from "../bundle.js" */
/** @import { Project } from "./project.js" */

/** The maximum number of the server's own scripts that are bundled in case it computes their paths. */
const MAX_SCRIPTS = 2000;

/** Loading these into the Node that builds, to list their functions, has side effects or may fail. */
const LEFT_OUT = /^(_.*|repl|sys|trace_events|wasi)$/;
const NOT_RUN = /(^|\/)(tests?|__\w+__|examples?|docs?|coverage)\/|\.(test|spec|config|d)\.[cm]?[jt]s$/;

/** esbuild's own `require`, which it leaves where it cannot tell the module. Other such names get a number. */
export const DYNAMIC_REQUIRE = /(?<![\w$.'"`])__require\b(?![$:'"`])/g;
const LOADS_BY_NAME = /\b(createRequire|getBuiltinModule|__require\(|module\d*\.require\()/;
const COMPUTED_LOAD = /\b_*require\d*\((?!"[^"]*"\))/;
const REQUIRE_NAME = /([\w$]+) = (?:[^;\n]{0,60}\bcreateRequire\d*\)?\(|[^;\n]{0,40}\btypeof require\d* [!<])/g;
const CALL_WITH_TEXT = /([\w$]+|createRequire\d*\)?\([^\n]{0,80}?\))(?:\.resolve)?\("([^"\n]+)"\)/g;

/** @typedef {{ builtins: string[], names: Map<string, Set<string>>, scripts: string[] }} Requires `names` is by the module that has them. */

/**
 * @param {Module[]} modules
 * @param {Project} project
 * @param {string[]} ownFiles
 * @returns {Requires}
 */
export function findRequires(modules, project, ownFiles) {
  /** @type {Requires["names"]} */
  const names = new Map();
  /** @type {Set<string>} */
  const builtins = new Set();
  for (const [path, code] of codeByPath(modules)) {
    if (!LOADS_BY_NAME.test(code) || project.file(path) === undefined) continue;
    // A name may reach `require` through a variable, so any mention counts. JSON is loaded with `fs`.
    const words = Array.from(code.matchAll(/"(?:node:)?([\w/]+)"/g), ([, word = ""]) => word);
    [...words, "fs"].filter((word) => isBuiltin(word) && !LEFT_OUT.test(word)).forEach((name) => builtins.add(name));
    if (!code.includes("createRequire")) continue;
    const callees = new Set(Array.from(code.matchAll(REQUIRE_NAME), ([, name]) => name));
    for (const [, callee = "", name = ""] of code.matchAll(CALL_WITH_TEXT)) {
      // The package's own JSON files are read as files.
      const isNeeded = !isBuiltin(name) && !/^\..*\.json$/.test(name);
      const isRequire = callees.has(callee) || /require/i.test(callee);
      if (isRequire && isNeeded) names.set(path, (names.get(path) ?? new Set()).add(name));
    }
  }
  const computes = modules.some(({ path, code }) => project.isOwn(path) && COMPUTED_LOAD.test(code));
  const isSource = modules.some(({ path }) => project.isOwn(path) && /\.[cm]?ts$/.test(path));
  const isScript = (/** @type {string} */ path) =>
    (isSource ? /\.[cm]?[jt]s$/ : /\.[cm]?js$/).test(path) && !NOT_RUN.test(posix.relative(project.home, path));
  return { builtins: [...builtins], names, scripts: computes ? ownFiles.filter(isScript).slice(0, MAX_SCRIPTS) : [] };
}

/** esbuild may write one module in several parts. @param {Module[]} modules */
function codeByPath(modules) {
  /** @type {Map<string, string>} */
  const whole = new Map();
  for (const { path, code } of modules) whole.set(path, (whole.get(path) ?? "") + code);
  return whole;
}

/**
 * Provides the module `toolcrib-modules`, which is the table.
 *
 * @param {Project} project
 * @param {Requires} requires
 * @returns {import("esbuild").Plugin}
 */
export const moduleTable = (project, { builtins, names, scripts }) => ({
  name: "module-table",
  setup(build) {
    const quote = JSON.stringify;
    /** @type {(keys: Iterable<string>, value: (key: string) => string) => string} */
    const object = (keys, value) =>
      `{ __proto__: null, ${Array.from(keys, (key) => `${quote(key)}: ${value(key)}`).join(",\n")} }`;
    const isEsm = (/** @type {string} */ path) =>
      /\.(mjs|m?ts)$/.test(path) || (path.endsWith(".js") && project.manifest.type === "module");
    const script = (/** @type {string} */ path) =>
      `() => ${isEsm(path) ? "import" : "require"}(${quote(join(project.folder, path))})`;

    build.onResolve({ filter: /^toolcrib-modules/ }, ({ path, namespace, importer }) => {
      if (path === "toolcrib-modules")
        return importer.endsWith("<toolcrib>") ? { path, namespace: "table" } : undefined;
      // esbuild takes a module's kind from its extension.
      return namespace === "table" ? { path: `${path.replace(/^.*?:/, "")}.cjs`, namespace: "required" } : undefined;
    });
    build.onLoad({ filter: /^/, namespace: "table" }, () => ({
      // The bare `require` makes esbuild define its own, and so give every other `__require` a number.
      contents: `module.exports = {
        unused: require,
        builtins: ${object(builtins, (name) => `() => require("node:${name}")`)},
        scripts: ${object(scripts, script)},
        required: ${object(names.keys(), (path) => `() => require(${quote(`toolcrib-modules:${path}`)})`)},
      };`,
      resolveDir: project.folder,
    }));
    build.onLoad({ filter: /^/, namespace: "required" }, ({ path }) => ({
      contents: `module.exports = ${object(names.get(path.slice(0, -".cjs".length)) ?? [], (name) => `() => require(${quote(name)})`)};`,
      resolveDir: dirname(join(project.folder, path)),
    }));
  },
});
