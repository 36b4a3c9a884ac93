// Runs a bundle's top level in the plugin's own engine, and returns the engine's memory afterwards.
//
// Node runs the engine's WebAssembly. It compiles each function only when it is first called, so it is
// done long before a compiler that does the whole engine would be.

import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { WASI } from "node:wasi";

/** @import { Engine } from "./engine.js" */

/** The bundle's top level failed. The message is the engine's report. */
export class StartFailure extends Error {}

/**
 * @param {Engine} engine
 * @param {string} source The bundle's absolute path.
 * @returns {Uint8Array}
 */
export function snapshot(engine, source) {
  // A top level ends before optimising its hot functions would pay off, and most functions never run.
  setFlagsFromString("--no-wasm-tier-up --no-wasm-dynamic-tiering --wasm-lazy-validation");
  const streams = mkdtempSync(join(tmpdir(), "toolcrib-"));
  const [input, output] = [join(streams, "input"), join(streams, "output")];
  // The engine reads its command line from standard input.
  writeFileSync(input, `--initializer-script-path /engine/${basename(engine.initializer)} ${basename(source)}`);
  const [stdin, stdout] = [openSync(input, "r"), openSync(output, "w")];
  try {
    const wasi = new WASI({
      version: "preview1",
      env: JSON.parse(readFileSync(engine.environment, "utf8")),
      preopens: { "/engine": dirname(engine.initializer), "/": dirname(source) },
      stdin,
      stdout,
      stderr: stdout,
    });
    return run(new WebAssembly.Module(readFileSync(engine.module)), wasi);
  } catch (cause) {
    const isTrap = cause instanceof WebAssembly.RuntimeError;
    const thrown = cause instanceof Error ? `${isTrap ? "the engine stopped: " : ""}${cause.message}` : "";
    throw new StartFailure(`${readFileSync(output, "utf8")}${thrown}`, { cause });
  } finally {
    [stdin, stdout].forEach(closeSync);
    rmSync(streams, { recursive: true });
  }
}

/**
 * @param {WebAssembly.Module} module
 * @param {WASI} wasi
 */
function run(module, wasi) {
  /** @type {Record<string, WebAssembly.ModuleImports>} */
  const imports = {};
  for (const { module: from, name } of WebAssembly.Module.imports(module)) {
    const unavailable = () => {
      throw new WebAssembly.RuntimeError(`the top level called \`${name}\` in ${from}`);
    };
    const provided = from === "wasi_snapshot_preview1" ? wasi.wasiImport[name] : undefined;
    // The wrapper keeps V8 from calling Node's WASI by its fast path, which crashes some versions.
    (imports[from] ??= {})[name] = (/** @type {unknown[]} */ ...args) => (provided ?? unavailable)(...args);
  }
  const instance = new WebAssembly.Instance(module, imports);
  const exports = /** @type {{ memory: WebAssembly.Memory, "componentize.wizer"(): void, check_init(): number }} */ (
    instance.exports
  );
  wasi.initialize(instance);
  exports["componentize.wizer"]();
  const memory = new Uint8Array(exports.memory.buffer.slice(0));
  if (exports.check_init() !== 0) throw new Error("the engine could not find the plugin's exports");
  return memory;
}
