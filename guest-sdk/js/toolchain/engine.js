// Prepares the JavaScript engine, once for all projects.
//
// ComponentizeJS adds bindings to StarlingMonkey, has Wizer run a module's top level in it, and makes a
// component of the result. That takes many seconds, and only the resulting memory depends on the module.
// So this runs it on an empty module, and keeps both the component and what Wizer was given.
// `snapshot.js` then does Wizer's part for each project.

import childProcess from "node:child_process";
import { createHash } from "node:crypto";
import { appendFileSync, copyFileSync, existsSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { pluginWorld } from "./world.js";

/**
 * Replaces ComponentizeJS's string encoder with one that uses the native `TextEncoder`. The original
 * measures each outgoing string in a JavaScript loop, which for a few megabytes takes seconds and
 * most of a call's fuel.
 */
const FAST_STRINGS = `
_utf8AllocateAndEncode = (text, realloc, memory) => {
  if (typeof text !== "string") throw new TypeError("expected a string, not " + typeof text);
  if (text === "") return { ptr: 1, len: 0 };
  const bytes = TEXT_ENCODER_UTF8.encode(text);
  const ptr = realloc(0, 0, 1, bytes.length);
  new Uint8Array(memory.buffer, ptr, bytes.length).set(bytes);
  return { ptr, len: bytes.length };
};
`;

/**
 * Runs the bindings once, on a stand-in for the plugin. The engine sets up each class and built-in function when it
 * is first used. Done here, that is in the snapshot; otherwise it is over half of every small call.
 */
const WARM_UP = `
toolset010Execute = () => ({ tag: "ok", val: { message: "a", data: "{}", attachments: [] } });
export_toolset_0_1_0$execute(0, 0, 0, 0, $realloc(0, 0, 4, 64));
`;

const EMPTY_PLUGIN = "export const toolset = { definitions() {}, execute() {} };";

/** @param {string} folder */
const filesIn = (folder) => ({
  /** A finished plugin, whose memory each build replaces. */
  component: join(folder, "component.wasm"),
  /** The same code as a core module, before it has run. */
  module: join(folder, "module.wasm"),
  /** The bindings, which the engine runs before the plugin's code. */
  initializer: join(folder, "initializer.js"),
  /** The environment variables that describe the bindings to the engine, as JSON. */
  environment: join(folder, "environment.json"),
});

/** @typedef {ReturnType<typeof filesIn>} Engine */

/** @param {string} tools */
export const importComponentizer = (tools) =>
  import(pathToFileURL(join(tools, "node_modules/@bytecodealliance/componentize-js/src/componentize.js")).href);

/**
 * @param {string} tools The folder where the toolchain's packages are installed.
 * @returns {Promise<Engine>}
 */
export async function preparedEngine(tools) {
  const world = pluginWorld(tools);
  const hash = createHash("sha256").update(JSON.stringify([world, FAST_STRINGS, WARM_UP]));
  const folder = join(tools, `engine-${hash.digest("hex").slice(0, 16)}`);
  if (existsSync(folder)) return filesIn(folder);

  // Made under a temporary name and then renamed, so that another build never sees half of it.
  const partial = mkdtempSync(`${folder}.`);
  try {
    await prepare(tools, world, partial);
    renameSync(partial, folder);
  } catch (error) {
    rmSync(partial, { recursive: true });
    if (!existsSync(folder)) throw error;
  }
  return filesIn(folder);
}

/**
 * @param {string} tools
 * @param {ReturnType<typeof pluginWorld>} world
 * @param {string} folder
 */
async function prepare(tools, world, folder) {
  const [engine, sourcePath] = [filesIn(folder), join(folder, "plugin.js")];
  writeFileSync(sourcePath, EMPTY_PLUGIN);

  // ComponentizeJS does not return Wizer's inputs, so this takes them from the command that it runs.
  // That relies on its internals, which is why its version is pinned.
  const { spawnSync } = childProcess;
  /** @type {(program: string, args: string[], options: { env: NodeJS.ProcessEnv }) => unknown} */
  const recordWizer = (program, args, options) => {
    const sources = args.find((argument) => argument.startsWith("--dir="))?.slice("--dir=".length);
    if (sources) {
      copyFileSync(join(sources, "initializer.js"), engine.initializer);
      copyFileSync(join(sources, "../in.wasm"), engine.module);
      writeFileSync(engine.environment, JSON.stringify(options.env));
    }
    return spawnSync(program, args, options);
  };
  Reflect.set(childProcess, "spawnSync", recordWizer);
  syncBuiltinESMExports();
  try {
    const { componentize } = await importComponentizer(tools);
    const options = { sourcePath, sourceName: "plugin.js", ...world, disableFeatures: ["fetch-event"] };
    writeFileSync(engine.component, (await componentize(options)).component);
  } finally {
    childProcess.spawnSync = spawnSync;
    syncBuiltinESMExports();
  }
  if (!existsSync(engine.initializer)) throw new Error("this is not the version of ComponentizeJS that the SDK pins");
  appendFileSync(engine.initializer, FAST_STRINGS + WARM_UP);
}
