// `node build.js TOOLS MEMORY` runs the top level of the project in the working directory. It writes
// the engine's memory to the file MEMORY, and prints the path of the component that the memory belongs in.
// `toolcrib build` runs it, after installing the packages from this folder's `package.json` in TOOLS.

import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";

import { bundle } from "./bundle.js";
import { preparedEngine } from "./engine.js";
import { explainStartFailure } from "./explain.js";
import { StartFailure, snapshot } from "./snapshot.js";

const [tools, out] = process.argv.slice(2).map((path) => resolve(path));
const source = resolve(".toolcrib/bundle/plugin.js");

try {
  if (!tools || !out) throw new Error("usage: node build.js TOOLS MEMORY");
  await bundle(tools, process.cwd(), source);
  const engine = await preparedEngine(tools);
  writeFileSync(out, snapshot(engine, source));
  console.log(engine.component);
} catch (error) {
  if (error instanceof StartFailure) {
    console.error(explainStartFailure(error.message, JSON.parse(readFileSync(`${source}.map`, "utf8"))));
  } else {
    console.error(error instanceof Error ? error.message : error);
  }
  process.exitCode = 1;
}
