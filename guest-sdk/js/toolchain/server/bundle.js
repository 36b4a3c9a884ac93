// Bundles a server, its packages, and the client in `src/server` that drives it.

import { createRequire } from "node:module";
import { join, posix } from "node:path";

import { ROOT, packageOf } from "../../src/server/paths.js";
import { builtins } from "../builtins.js";
import { outputOptions, splitModules, writeBundle } from "../bundle.js";
import { LOCATIONS, locateModules } from "../embed.js";
import { sdkPath } from "../paths.js";
import { FOR_NODE } from "../variants.js";
import { hostImports } from "../wrap.js";
import { confine } from "./confine.js";
import { chooseFiles, listFiles } from "./files.js";
import { DYNAMIC_REQUIRE, findRequires, moduleTable } from "./requires.js";

/** @import { Module } from "../bundle.js" */
/** @import { Project } from "./project.js" */
/** @import { Requires } from "./requires.js" */

/** The maximum number of times that esbuild runs again, without the files that it has failed on. */
const MAX_RETRIES = 4;

/** The options of tsconfig.json that change what code does. esbuild must not read the file: `extends` can name any. */
const COMPILER_OPTIONS = ["baseUrl", "paths", "target", "experimentalDecorators", "useDefineForClassFields"];

/** @param {string} main */
const entry = (main) => `
  __toolcrib.main = () => import(${JSON.stringify(main)});
  __toolcrib.engine = () => import(${JSON.stringify(sdkPath("server/start.js"))});
  __toolcrib.node = () => require(${JSON.stringify(sdkPath("server/node/install.js"))});
  __toolcrib.modules = () => require("toolcrib-modules");
`;

/**
 * Writes the bundle. It imports `settings.js` from beside it, which the caller writes.
 *
 * @param {Project} project
 * @param {string} main
 * @param {{ tools: string, outfile: string }} places
 */
export async function bundleServer(project, main, { tools, outfile }) {
  const build = bundler(project, main, { tools, outfile });
  const ownFiles = listFiles(project, project.home);
  let built = await build({ builtins: [], names: new Map(), scripts: [] });
  // The server's own modules, as far as it is sure to load them.
  const ownModules = [...new Set(built.modules.map(({ path }) => path).filter(project.isOwn))];
  const requires = findRequires(built.modules, project, ownFiles);
  if (requires.builtins.length + requires.names.size + requires.scripts.length > 0) built = await build(requires);
  // The scripts that were added may require more.
  if (requires.scripts.length > 0) {
    const more = findRequires(built.modules, project, ownFiles);
    if (more.builtins.length > requires.builtins.length || more.names.size > requires.names.size)
      built = await build(more);
  }

  const isTheirs = (/** @type {string} */ path) => project.file(path) === path;
  const theirs = built.modules.filter(({ path }) => isTheirs(path));
  const homes = new Set(theirs.map(({ path }) => packageOf(path)));
  const packages = new Map([...homes].map((home) => [home, listFiles(project, home)]));
  const isNative = (/** @type {string} */ file) => /\.node$|(^|\/)binding\.gyp$/.test(file);
  const contents = {
    main,
    home: project.home,
    files: chooseFiles(project, theirs, packages),
    nativePackages: [...packages].flatMap(([home, files]) =>
      home !== project.home && files.some(isNative) ? [home] : [],
    ),
  };
  const linked = built.modules.map((module) => (isTheirs(module.path) ? link(module) : module));
  const setup = `import "./settings.js";\nglobalThis.__toolcribContents = ${JSON.stringify(contents)};\n`;
  await writeBundle(
    { ...built, parts: locateModules(linked, ROOT), setup },
    { tools, project: project.folder, outfile },
    project.isOwn,
  );
  return { ownModules, nativePackages: contents.nativePackages, metafile: built.metafile };
}

/**
 * Gives a module its own `require` and `import.meta`, and shows `src/server/warm.js` the MCP SDK's objects.
 * No line moves.
 *
 * @param {Module} module
 */
function link({ path, code }) {
  const from = JSON.stringify(posix.join(ROOT, path));
  const linked = code
    .replaceAll("__toESM(__require(", () => `__toolcrib.server.importFrom(${from})((`)
    .replace(DYNAMIC_REQUIRE, () => `__toolcrib.server.requireFrom(${from})`)
    .replaceAll("__toolcrib__meta", () => `__toolcrib.server.metaOf(${from})`)
    .replace(/\bthis(?=\._registeredTools\[[\w$]+\] = )/g, "__toolcrib.server.sawServer(this)");
  return { path, code: linked };
}

/**
 * @param {Project} project
 * @param {string} main
 * @param {{ tools: string, outfile: string }} places
 */
function bundler(project, main, { tools, outfile }) {
  /** @type {typeof import("esbuild")} */
  const esbuild = createRequire(join(tools, "package.json"))("esbuild");
  const options = Object.entries(project.compilerOptions).filter(([name]) => COMPILER_OPTIONS.includes(name));
  /** @type {Map<string, string>} */
  const broken = new Map();

  /** @param {Requires} requires */
  async function once(requires) {
    /** @type {string[]} */
    const interfaces = [];
    const { outputFiles, metafile } = await esbuild.build({
      ...FOR_NODE,
      ...outputOptions(project.folder, outfile),
      stdin: { contents: entry(join(project.folder, main)), resolveDir: project.folder, sourcefile: "<toolcrib>" },
      tsconfigRaw: { compilerOptions: Object.fromEntries(options) },
      // This turns an `import()` that esbuild cannot follow into a `require`, which `link` finds.
      supported: { "dynamic-import": false },
      define: {
        ...LOCATIONS,
        "import.meta": "__toolcrib__meta",
        global: "globalThis",
        __toolcribHasNodeGlobals: "true",
        __toolcribIsForNode: "true",
      },
      plugins: [
        moduleTable(project, requires),
        confine(project, tools, broken),
        hostImports(interfaces),
        builtins(tools, true, true),
      ],
    });
    const [map = "", code = ""] = outputFiles.map(({ text }) => text);
    return { map, metafile, interfaces, modules: splitModules(code, metafile) };
  }

  /** Node fails on a file only if it is loaded, so one that esbuild fails on becomes one that throws. */
  return async function build(/** @type {Requires} */ requires) {
    for (let retries = 0; ; retries++) {
      try {
        return await once(requires);
      } catch (error) {
        const { errors } = /** @type {Partial<import("esbuild").BuildFailure>} */ (error);
        if (!errors) throw error;
        // Only the text and place of an error in the project are shown. Others could quote one of the user's files.
        const problems = errors.map(({ text, location, pluginName }) => {
          const file = location && project.file(location.file);
          if (pluginName === "confine") return { file: file ?? undefined, text };
          return file ? { file, text: `${text} (line ${location.line})` } : { text: unplaced(text, location) };
        });
        const fatal = problems.find(({ file }) => !file || file === main || retries === MAX_RETRIES);
        if (fatal) {
          const reason = [fatal.file, fatal.text].filter(Boolean).join(": ");
          throw new Error(`the server cannot be bundled: ${reason}`, { cause: error });
        }
        problems.forEach(({ file = "", text }) => broken.set(file, text));
      }
    }
  };
}

/** @type {(text: string, location: import("esbuild").Location | null) => string} */
const unplaced = (text, location) =>
  !location || /^(required|table|stand-in):/.test(location.file) ? text : "it refers to a file outside its folder";
