// Bundles a project, its packages and the SDK into one JavaScript module.

import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

import { intlPrelude } from "./intl.js";
import { embedSourceLines } from "./lines.js";
import { supportUnicodeProperties } from "./unicode.js";

const MAIN_FILES = ["index.ts", "index.js", "src/index.ts", "src/index.js"];

/** @param {string} file */
const sdkPath = (file) => fileURLToPath(new URL(`../src/${file}`, import.meta.url));

/**
 * Leaves the host's interfaces as imports, and drops those that nothing uses.
 * @type {import("esbuild").Plugin}
 */
const HOST_IMPORTS = {
  name: "host-imports",
  setup: (build) => build.onResolve({ filter: /^(toolcrib|wasi):/ }, () => ({ external: true, sideEffects: false })),
};

/**
 * Writes `outfile` and its source map.
 *
 * @param {string} tools The folder where the toolchain's packages are installed.
 * @param {string} project
 * @param {string} outfile
 */
export async function bundle(tools, project, outfile) {
  const require = createRequire(join(tools, "package.json"));
  /** @type {typeof import("esbuild")} */
  const esbuild = require("esbuild");
  const entry = `
    import ${JSON.stringify(sdkPath("engine/prepare.js"))};
    import { finishLoading } from ${JSON.stringify(sdkPath("engine/loading.js"))};
    import * as context from "toolcrib:plugin/context@0.1.0";
    import * as state from "toolcrib:plugin/state@0.1.0";
    import { createToolset } from ${JSON.stringify(sdkPath("toolset.js"))};
    import * as main from ${JSON.stringify(mainFile(project))};
    export const toolset = createToolset(main, { ...context, ...state });
    finishLoading();
  `;
  try {
    await esbuild.build({
      stdin: { contents: entry, resolveDir: project, sourcefile: "<toolcrib>" },
      absWorkingDir: project,
      outfile,
      bundle: true,
      format: "esm",
      // The engine has a web worker's globals, so a package's variants for those suit it best.
      platform: "browser",
      conditions: ["worker", "module"],
      target: "es2024",
      define: { "process.env.NODE_ENV": '"production"' },
      alias: {
        toolcrib: sdkPath("index.js"),
        "toolcrib/testing": sdkPath("testing.js"),
        "node:fs/promises": sdkPath("files/promises.js"),
      },
      inject: [sdkPath("engine/environment.js")],
      plugins: [HOST_IMPORTS],
      sourcemap: "external",
      sourcesContent: false,
      logLevel: "silent",
    });
  } catch (error) {
    const { errors } = /** @type {Partial<import("esbuild").BuildFailure>} */ (error);
    if (!errors) throw error;
    const messages = await esbuild.formatMessages(errors.map(explainMissingImport), { kind: "error" });
    throw new Error(messages.join(""), { cause: error });
  }
  const code = supportUnicodeProperties(readFileSync(outfile, "utf8"), require("acorn"), tools);
  const map = JSON.parse(readFileSync(`${outfile}.map`, "utf8"));
  // The prelude is a module of its own, so it has its own scope. An import is hoisted, so it can come last.
  writeFileSync(join(dirname(outfile), "prelude.js"), await intlPrelude({ code, project, tools }));
  const lines = embedSourceLines(map, require("@jridgewell/sourcemap-codec"));
  writeFileSync(outfile, `${code}${lines}import "./prelude.js";\n`);
}

/** @param {string} project */
function mainFile(project) {
  const { main } = JSON.parse(readFileSync(join(project, "package.json"), "utf8").trimStart());
  const names = typeof main === "string" ? [main, ...MAIN_FILES] : MAIN_FILES;
  const found = names.map((name) => resolve(project, name)).find((path) => existsSync(path) && statSync(path).isFile());
  if (found) return found;
  throw new Error(
    `there is no main file\n  help: write one of ${MAIN_FILES.join(", ")}, or set "main" in package.json`,
  );
}

/**
 * Replaces esbuild's advice on a package that it cannot find. It says to bundle for Node or to leave the
 * package out, and a plugin can do neither.
 * @param {import("esbuild").Message} error
 */
function explainMissingImport(error) {
  const name = /^Could not resolve "([^./].*)"$/.exec(error.text)?.[1];
  if (!name) return error;
  const text = isBuiltin(name)
    ? "A plugin runs outside Node. Use a web API, node:fs/promises, or a package that works in a browser."
    : 'List its package under "dependencies" in package.json.';
  return { ...error, notes: [{ text }] };
}
