// `node build.js TOOLS MEMORY` runs the top level of the project in the working directory. It writes
// the engine's memory to the file MEMORY, and prints the path of the component that the memory belongs in.
// With a third argument, the path of a `server.json`, the project is an MCP server, and each further line
// that it prints is a note for the person who builds.
// `toolcrib build` runs it, after installing the packages from this folder's `package.json` in TOOLS.

import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";

import { bundle } from "./bundle.js";
import { preparedEngine } from "./engine.js";
import { explainStartFailure } from "./explain.js";
import { StartFailure, snapshot } from "./snapshot.js";

const [tools, out, server] = process.argv.slice(2).map((path) => resolve(path));
const source = resolve(".toolcrib/bundle/plugin.js");

/** @param {string} tools */
async function buildProject(tools) {
  await bundle(tools, process.cwd(), source);
  const engine = await preparedEngine(tools);
  return { engine, memory: snapshot(engine, source).memory, notes: [] };
}

try {
  if (!tools || !out) throw new Error("usage: node build.js TOOLS MEMORY [SERVER_JSON]");
  const { engine, memory, notes } = server
    ? await (await import("./server/build.js")).buildServer(tools, process.cwd(), source, server)
    : await buildProject(tools);
  writeFileSync(out, memory);
  console.log([engine.component, ...notes].join("\n"));
} catch (error) {
  if (error instanceof StartFailure) {
    console.error(explainStartFailure(error.message, JSON.parse(readFileSync(`${source}.map`, "utf8"))));
  } else {
    console.error(error instanceof Error ? error.message : error);
  }
  process.exitCode = 1;
}
