// `node build.js TOOLS OUT.wasm` compiles the project in the working directory. `toolcrib build`
// runs it, after installing the packages from this folder's `package.json` in the folder TOOLS.

import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";

import { bundle } from "./bundle.js";
import { componentize } from "./componentize.js";
import { explainStartFailure } from "./explain.js";

const [tools, out] = process.argv.slice(2).map((path) => resolve(path));
// The bundle is kept after the build, because stack traces in the host's log refer to its lines.
const source = resolve(".toolcrib/bundle/plugin.js");

try {
  if (!tools || !out) throw new Error("usage: node build.js TOOLS OUT.wasm");
  await bundle(tools, process.cwd(), source);
  const component = await componentize(tools, source).catch(async (/** @type {Error} */ cause) => {
    const map = JSON.parse(await readFile(`${source}.map`, "utf8"));
    throw new Error(explainStartFailure(cause.message, map), { cause });
  });
  await mkdir(dirname(out), { recursive: true });
  await writeFile(out, component);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
