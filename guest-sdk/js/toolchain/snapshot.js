// Runs a bundle's top level in the plugin's own engine, and returns the engine's memory afterwards.
//
// Node runs the engine's WebAssembly. It compiles each function only when it is first called, so it is
// done long before a compiler that does the whole engine would be. The engine's only imports that work are
// those of `wasi.js`, so the top level can reach none of the user's files, variables or network.

import { readFileSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

import { MemoryWasi } from "./wasi.js";

/** @import { Engine } from "./engine.js" */
/**
 * @typedef {{
 *   memory: WebAssembly.Memory,
 *   _initialize?(): void,
 *   "componentize.wizer"(): void,
 *   check_init(): number,
 *   cabi_realloc_adapter(address: number, size: number, alignment: number, newSize: number): number,
 * }} Exports
 */

/** The maximum time for which a top level may run, so that one that loops cannot hang the build. */
const MAX_SECONDS = 120;

/** The bundle's top level failed. The message is the engine's report. */
export class StartFailure extends Error {}

/** A build may run the engine more than once. @type {WebAssembly.Module | undefined} */
let compiled;

/**
 * @param {Engine} engine
 * @param {string} source The bundle's absolute path. It can import the scripts beside it.
 * @param {(engine: Exports) => void} [finish] Runs after the top level, before the memory is taken.
 * @returns {{ memory: Uint8Array, output: string }}
 */
export function snapshot(engine, source, finish) {
  // A top level ends before optimising its hot functions would pay off, and most functions never run.
  setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering --wasm-lazy-validation");
  const module = (compiled ??= new WebAssembly.Module(readFileSync(engine.module)));
  const scripts = readdirSync(dirname(source)).filter((name) => name.endsWith(".js"));
  const wasi = new MemoryWasi({
    // The engine reads its command line from standard input.
    input: `--initializer-script-path /engine/${basename(engine.initializer)} ${basename(source)}`,
    variables: JSON.parse(readFileSync(engine.environment, "utf8")),
    folders: {
      "/engine": new Map([[basename(engine.initializer), readFileSync(engine.initializer)]]),
      "/": new Map(scripts.map((name) => [name, readFileSync(join(dirname(source), name))])),
    },
  });
  try {
    // `vm` is only for its time limit, which can interrupt WebAssembly.
    const memory = runInNewContext("run()", { run: () => run(module, wasi, finish) }, { timeout: MAX_SECONDS * 1000 });
    return { memory, output: wasi.output };
  } catch (cause) {
    if (Object(cause).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") {
      throw new Error(`the top level was stopped, because it ran for more than ${MAX_SECONDS} seconds`, { cause });
    }
    const isTrap = cause instanceof WebAssembly.RuntimeError;
    const thrown = cause instanceof Error ? `${isTrap ? "the engine stopped: " : ""}${cause.message}` : "";
    throw new StartFailure(`${wasi.output}${thrown}`, { cause });
  }
}

/**
 * @param {WebAssembly.Module} module
 * @param {MemoryWasi} wasi
 * @param {(engine: Exports) => void} [finish]
 */
function run(module, wasi, finish) {
  /** @type {Record<string, WebAssembly.ModuleImports>} */
  const imports = {};
  for (const { module: from, name } of WebAssembly.Module.imports(module)) {
    const unavailable = () => {
      throw new WebAssembly.RuntimeError(`the top level called \`${name}\` in ${from}`);
    };
    (imports[from] ??= {})[name] = (from === "wasi_snapshot_preview1" && wasi.functions[name]) || unavailable;
  }
  const exports = /** @type {Exports} */ (new WebAssembly.Instance(module, imports).exports);
  wasi.memory = exports.memory;
  exports._initialize?.();
  exports["componentize.wizer"]();
  finish?.(exports);
  const memory = new Uint8Array(exports.memory.buffer.slice(0));
  if (exports.check_init() !== 0) throw new Error("the engine could not find the plugin's exports");
  return memory;
}
