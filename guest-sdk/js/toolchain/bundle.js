// Bundles a project, its packages and the SDK into one JavaScript module.

import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";

import { mainFile } from "../src/main-file.js";
import { NATIVE_CODE } from "../src/node/unsupported.js";
import { builtins } from "./builtins.js";
import { LOCATIONS, embedFiles, locateModules } from "./embed.js";
import { intlPrelude } from "./intl.js";
import { embedSourceLines } from "./lines.js";
import { sdkPath } from "./paths.js";
import { supportUnicodeProperties } from "./unicode.js";
import { FOR_BROWSER, FOR_NODE, NODE_GLOBALS, usesNodeGlobals, wantsNode } from "./variants.js";
import { BANNER, entry, footer, hostImports, trackModules } from "./wrap.js";

/** @typedef {{ path: string, code: string }} Module A part of a bundle. The path is relative to the project. */

/**
 * Writes `outfile`, its source map, and the prelude that it imports.
 *
 * @param {string} tools The folder where the toolchain's packages are installed.
 * @param {string} project
 * @param {string} outfile
 */
export async function bundle(tools, project, outfile) {
  const require = createRequire(join(tools, "package.json"));
  /** @type {typeof import("esbuild")} */
  const esbuild = require("esbuild");
  const main = mainFile(project);

  /** @param {{ isForNode?: boolean, hasNodeGlobals?: boolean }} options */
  async function build({ isForNode = false, hasNodeGlobals = isForNode }) {
    /** @type {string[]} */
    const interfaces = [];
    const { outputFiles, metafile } = await esbuild.build({
      ...(isForNode ? FOR_NODE : FOR_BROWSER),
      stdin: { contents: entry(main), resolveDir: project, sourcefile: "<toolcrib>" },
      ...outputOptions(project, outfile),
      define: {
        ...LOCATIONS,
        "process.env.NODE_ENV": '"production"',
        "process.env": "__toolcrib.env",
        global: "globalThis",
        ...(!hasNodeGlobals && NODE_GLOBALS),
        __toolcribHasNodeGlobals: String(hasNodeGlobals),
        __toolcribIsForNode: String(isForNode),
      },
      alias: { toolcrib: sdkPath("index.js"), "toolcrib/testing": sdkPath("testing.js") },
      inject: isForNode ? [sdkPath("node/globals/timers.js")] : [],
      plugins: [hostImports(interfaces), builtins(tools, isForNode)],
    });
    const [map = "", code = ""] = outputFiles.map(({ text }) => text);
    return { code, map, metafile, interfaces };
  }

  // A project that imports one of Node's modules fails here.
  let built = await build({}).catch(() => undefined);
  try {
    if (!built || wantsNode(built.metafile, project)) built = await build({ isForNode: true });
    else if (usesNodeGlobals(built.code)) built = await build({ hasNodeGlobals: true });
  } catch (error) {
    const { errors } = /** @type {Partial<import("esbuild").BuildFailure>} */ (error);
    if (!errors) throw error;
    const messages = await esbuild.formatMessages(errors.map(explainImport), { kind: "error" });
    throw new Error(messages.join(""), { cause: error });
  }

  const modules = splitModules(built.code, built.metafile);
  const readsFiles = modules.some(({ path }) => path.startsWith("builtin:fs"));
  const setup = readsFiles ? embedFiles(modules, project) : "";
  await writeBundle({ ...built, modules, parts: locateModules(modules), setup }, { tools, project, outfile });
}

/**
 * The options that give a bundle the form that `writeBundle` expects.
 *
 * @param {string} project
 * @param {string} outfile
 */
export const outputOptions = (project, outfile) =>
  /** @type {const} */ ({
    absWorkingDir: project,
    outfile,
    bundle: true,
    format: "esm",
    target: "es2024",
    // Errors often take their `name` from their class, which esbuild may rename.
    keepNames: true,
    banner: { js: BANNER },
    sourcemap: "external",
    sourcesContent: false,
    metafile: true,
    write: false,
    logLevel: "silent",
  });

/**
 * Finishes esbuild's output, and writes the three files.
 *
 * @param {{ parts: string[], map: string, modules: Module[], interfaces: string[], setup: string }} built
 *   `setup` is statements to run before any of the modules.
 * @param {{ tools: string, project: string, outfile: string }} places
 * @param {(path: string) => boolean} [hasLines] Whether stack traces name a module's lines.
 */
export async function writeBundle({ modules, ...built }, { tools, project, outfile }, hasLines) {
  const require = createRequire(join(tools, "package.json"));
  const lines = embedSourceLines(JSON.parse(built.map), require("@jridgewell/sourcemap-codec"), hasLines);
  const code = trackModules(supportUnicodeProperties(built.parts, require("acorn"), tools));
  mkdirSync(dirname(outfile), { recursive: true });
  writeFileSync(outfile, code + footer(built.interfaces, lines + built.setup));
  writeFileSync(`${outfile}.map`, built.map);

  // The SDK and its polyfills mention parts of `Intl` that they do not need.
  const isOurs = new RegExp(`^builtin:|/${basename(tools)}/node_modules/|guest-sdk/js/src/(node|server)/`);
  const theirs = modules.flatMap(({ path, code }) => (isOurs.test(path) ? [] : [code])).join("");
  writeFileSync(join(dirname(outfile), "prelude.js"), await intlPrelude({ code: theirs, project, tools }));
}

/**
 * Cuts a bundle into its modules. esbuild starts each with its path, in a comment.
 *
 * @param {string} code
 * @param {import("esbuild").Metafile} metafile
 */
export function splitModules(code, { inputs }) {
  const headers = [...code.matchAll(/^\/\/ (.+)$/gm)].filter(([, path = ""]) => path in inputs);
  const starts = [{ path: "", index: 0 }, ...headers.map(({ 1: path = "", index }) => ({ path, index }))];
  return starts.map(({ path, index }, at) => ({ path, code: code.slice(index, starts[at + 1]?.index) }));
}

/**
 * Replaces esbuild's advice on what it cannot bundle. It says to leave a package out, which a plugin cannot do.
 * @param {import("esbuild").Message} error
 */
function explainImport(error) {
  if (error.text.includes('".node" files')) return { ...error, notes: [{ text: `It is ${NATIVE_CODE}.` }] };
  if (!/^Could not resolve "[^./].*"$/.test(error.text)) return error;
  return { ...error, notes: [{ text: 'List its package under "dependencies" in package.json.' }] };
}
