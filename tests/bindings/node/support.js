// Real plugins in a scratch folder, and the code blocks of the manual.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Registry } from "toolcrib-host";

export const REPOSITORY = process.env.TOOLCRIB_REPOSITORY;
export const CACHE = join(REPOSITORY, "target/tmp/cache");
export const REPLIES = JSON.parse(readFileSync(join(REPOSITORY, "tests/bindings/replies.json"), "utf8"));
/** Under these limits `spin` ends only if it is stopped, and until then no other call can run. */
export const ENDLESS = { limits: { fuel: 10 ** 18, timeout: "1h", concurrency: 1 } };

// Beside the tests, so that a script in it can import the packages.
const root = mkdtempSync(join(import.meta.dirname, "scratch-"));
process.on("exit", () => rmSync(root, { recursive: true }));

/** Returns a new folder, with these plugins in its `plugins`. */
export function scratch(...plugins) {
  const folder = mkdtempSync(join(root, "test-"));
  mkdirSync(join(folder, "plugins"));
  install(folder, ...plugins);
  return folder;
}

export function install(folder, ...plugins) {
  for (const name of plugins) {
    copyFileSync(join(REPOSITORY, `target/guests/wasm32-wasip2/release/${name}.wasm`), join(folder, "next"));
    renameSync(join(folder, "next"), join(folder, `plugins/${name}.wasm`));
  }
}

export function settings(folder) {
  return { dir: join(folder, "plugins"), cacheDir: CACHE, dataDir: join(folder, "data") };
}

/** Opens a registry, which is closed when the test ends. */
export async function open(test, folder = scratch("text", "conformance"), others = {}) {
  const registry = await Registry.open({ ...settings(folder), ...others });
  test.after(() => registry.close());
  return registry;
}

/** Runs a script in which `SETTINGS` opens the folder. Returns what it printed, and requires a clean exit. */
export function runProgram(folder, source, { name = "program.js", env = {} } = {}) {
  writeFileSync(join(folder, name), `const SETTINGS = ${JSON.stringify(settings(folder))};\n${source}`);
  const flags = ["--disable-warning=ExperimentalWarning"];
  const options = { cwd: folder, encoding: "utf8", env: { ...process.env, ...env } };
  const { status, stdout, stderr } = spawnSync(process.execPath, [...flags, name], options);
  assert.deepEqual({ status, stderr }, { status: 0, stderr: "" });
  return stdout;
}

/** The JavaScript blocks of a page of the manual, or of its section with this heading. */
export function examples(page, heading) {
  const text = readFileSync(join(REPOSITORY, "docs", page), "utf8");
  const section = heading ? text.split(`# ${heading}\n`)[1].split("\n#")[0] : text;
  return Array.from(section.matchAll(/```js\n(.*?)```/gs), ([, source]) => source);
}

/** Runs a block as a module, with `names` in scope. */
export async function runExample(source, names) {
  const file = join(scratch(), "example.js");
  globalThis.exampleNames = names;
  writeFileSync(file, `const { ${Object.keys(names)} } = globalThis.exampleNames;\n${source}`);
  await import(pathToFileURL(file));
}

/** A promise for a callback to resolve. Until then it keeps the process alive, which a registry's listeners do not. */
export function signalled() {
  const { promise, resolve, reject } = Promise.withResolvers();
  const hang = setTimeout(() => reject(new Error("the callback was never called")), 180_000);
  return { promise: promise.finally(() => clearTimeout(hang)), resolve };
}
