// The parts of Node's module system that a bundler leaves to run time: `require` with a computed name or from
// `createRequire`, `require.main`, `module` and `import.meta`.

import { NATIVE_CODE } from "../node/unsupported.js";
import { connection } from "./connection.js";
import { ROOT, isOwn, isUnder, normalize, packageOf, parentOf } from "./paths.js";
import { refusals } from "./refusals.js";
import { contents } from "./settings.js";

/** @import { Link } from "../engine/link.js" */

const ENDINGS = ["", ".js", ".json", ".cjs", ".mjs", ".ts", "/index.js", "/index.ts"];

/** @param {string} path */
const inProject = (path) => path.slice(ROOT.length + 1);
/** @param {unknown} location */
const toPath = (location) => String(location).replace(/^file:\/\/([^?#]*).*/, (_, path) => decodeURIComponent(path));

/** @param {string} name */
const notFound = (name) => Object.assign(new Error(`Cannot find module '${name}'`), { code: "MODULE_NOT_FOUND" });

/** @param {string} path The add-on's file, or a module of its package. */
function addOnError(path) {
  const home = packageOf(path);
  const name = home === "." || home === contents.home ? path.replace(/.*\//, "") : home.replace(/.*node_modules\//, "");
  refusals.needs.add(`a native add-on (${name})`);
  return Object.assign(new Error(`cannot load ${name}: it is ${NATIVE_CODE}`), { code: "ERR_DLOPEN_FAILED" });
}

/** Stands for an add-on's exports. It has every property, and throws when one is called. @param {string} path */
function addOnStandIn(path) {
  const refuse = () => {
    throw addOnError(path);
  };
  /** @type {object} */
  const standIn = new Proxy(function () {}, {
    get: (target, key) =>
      typeof key === "symbol" || /^(then|__esModule|prototype)$/.test(key) ? Reflect.get(target, key) : standIn,
    // esbuild makes an import's object from the prototype.
    getPrototypeOf: () => new Proxy({}, { get: (_, key) => Reflect.get(standIn, key) }),
    apply: refuse,
    construct: refuse,
  });
  return standIn;
}

/** Returns the functions for one copy of the server's modules. @param {Link} link */
export function createModules(link) {
  /** The main script's `module`, if it is CommonJS. @type {object | undefined} */
  let main;
  /** The modules that are loading, innermost last. @type {string[]} */
  const running = [];
  /** @type {Map<string, Function>} */
  const requires = new Map();
  /** @type {Map<string, unknown>} */
  const parsedFiles = new Map();

  /** Returns the path, in the project, of a file that the plugin has. @type {(from: string, name: string) => string | undefined} */
  function locate(from, name) {
    const folder = name.startsWith("/") ? "" : /^\.\.?(\/|$)/.test(name) ? parentOf(from) : `${ROOT}/node_modules`;
    const path = normalize(`${folder}/${name}`);
    if (!isUnder(path, ROOT)) return undefined;
    // TypeScript's imports name the files that it would write.
    const paths = [...ENDINGS.map((ending) => path + ending), path.replace(/js$/, "ts")];
    return paths.map(inProject).find((candidate) => Object.hasOwn(contents.files, candidate));
  }

  /** @type {(from: string, name: string) => any} */
  function load(from, name) {
    const { builtins, scripts, required } = link.modules();
    const named = builtins[name.replace(/^node:/, "")] ?? required[inProject(from)]?.()[name];
    if (named) return named();
    const path = locate(from, name);
    if (name.endsWith(".node") || path?.endsWith(".node")) {
      if (isOwn(inProject(from), contents.home)) return addOnStandIn(path ?? name);
      throw addOnError(name.startsWith("/") ? inProject(name) : inProject(from));
    }
    if (path?.endsWith(".json")) {
      if (!parsedFiles.has(path))
        parsedFiles.set(path, JSON.parse(load(from, "fs").readFileSync(`${ROOT}/${path}`, "utf8")));
      return parsedFiles.get(path);
    }
    const script = path && scripts[path];
    if (!script) throw notFound(name);
    return script();
  }

  /** @type {(from: string, name: string) => string} */
  function resolve(from, name) {
    if (link.modules().builtins[name.replace(/^node:/, "")]) return name;
    const path = locate(from, name);
    if (path) return `${ROOT}/${path}`;
    // Only a library's manifest is a file in the plugin.
    if (locate(from, `${name}/package.json`)) return `${ROOT}/node_modules/${name}/index.js`;
    throw notFound(name);
  }

  /** @param {unknown} location A module's path or URL. */
  function requireFrom(location) {
    const from = toPath(location);
    const known = requires.get(from);
    if (known) return known;
    const require = Object.defineProperties((/** @type {string} */ name) => load(from, name), {
      main: { get: () => main },
      resolve: { value: (/** @type {string} */ name) => resolve(from, name) },
      cache: { value: {} },
      extensions: { value: {} },
    });
    requires.set(from, require);
    return require;
  }

  return {
    requireFrom,

    /** @param {string} from */
    importFrom: (from) => async (/** @type {unknown} */ name) => {
      const loaded = load(from, toPath(name));
      return loaded instanceof Promise ? loaded : { ...loaded, default: loaded };
    },

    /** @param {string} filename */
    metaOf: (filename) => ({
      filename,
      dirname: parentOf(filename),
      url: `file://${encodeURI(filename)}`,
      main: inProject(filename) === contents.main,
      resolve: (/** @type {string} */ name) =>
        /^\.{0,2}\//.test(name) ? new URL(name, `file://${filename}`).href : `file://${resolve(filename, name)}`,
    }),

    /** @param {string} path */
    loadAddOn(path) {
      throw addOnError(path);
    },

    /**
     * Completes a module's `module`. If it fails for want of an add-on, a library that imports it gets the
     * error, and may do without. The server's own code gets a stand-in, so that its other tools work.
     *
     * @param {Record<string, Function>} definition Its only key is the module's path.
     */
    adaptModule(definition) {
      const [path, run] = /** @type {[string, Function]} */ (Object.entries(definition)[0]);
      definition[path] = (/** @type {unknown} */ exports, /** @type {{ exports: unknown } | undefined} */ module) => {
        if (module) {
          const [filename, isMain] = [`${ROOT}/${path}`, path === contents.main];
          const require = (/** @type {string} */ name) => load(filename, name);
          Object.assign(module, { id: filename, filename, parent: isMain ? null : (main ?? {}), paths: [], require });
          if (isMain) main = module;
        }
        const [importer = contents.main, refused] = [running.at(-1), new Set(refusals.needs)];
        running.push(path);
        try {
          const result = run(exports, module);
          // A library that loads all the same was only probing.
          if (!isOwn(path, contents.home) && !connection.ending) refusals.needs = refused;
          return result;
        } catch (error) {
          if (isOwn(path, contents.home) && !path.endsWith(".node")) throw error;
          if (contents.nativePackages.includes(packageOf(path))) addOnError(path);
          const lacksAddOn = [...refusals.needs].some((need) => need.includes("add-on") && !refused.has(need));
          if (!module || !lacksAddOn || !isOwn(importer, contents.home)) throw error;
          refusals.needs = refused;
          module.exports = addOnStandIn(path);
        } finally {
          running.pop();
        }
      };
    },
  };
}
