#!/usr/bin/env node
// A server on version 1 of the SDK, with `McpServer`. It does what published servers commonly do.

import { AsyncLocalStorage } from "node:async_hooks";
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import net from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

import { data, text } from "@lib/results.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { z } from "zod";

import { digest } from "./digest.node";

const load = createRequire(import.meta.url);
const { values, positionals } = parseArgs({
  options: { owner: { type: "string", short: "o" } },
  allowPositionals: true,
});
const [folder] = positionals;
const { GREETING: greeting, NOTEBOOK_API_KEY: key } = process.env;
if (!key) {
  console.error("Set NOTEBOOK_API_KEY.");
  process.exit(1);
}
if (!existsSync(folder)) {
  throw new Error(`${folder} is not a directory`);
}
const settingsFile = join(folder, "settings.json");
const settings = existsSync(settingsFile) ? JSON.parse(readFileSync(settingsFile, "utf8")) : {};

let missing;
try {
  load("an-optional-package");
} catch (error) {
  missing = error.code;
}

const session = randomUUID();
const remembered: string[] = [];
const current = new AsyncLocalStorage();
const { version } = load("../package.json");
const instructions = readFileSync(new URL("../data/instructions.txt", import.meta.url), "utf8");
const server = new McpServer({ name: "notebook", version }, { instructions, capabilities: { logging: {} } });

server.registerTool(
  "count",
  {
    title: "Count words",
    description: "Counts words.",
    inputSchema: { text: z.string() },
    outputSchema: { words: z.number() },
    annotations: { readOnlyHint: true },
  },
  ({ text }) => data({ words: text.split(" ").length }),
);
server.registerTool("picture", {}, () => ({ content: [{ type: "image", data: "iVBORw==", mimeType: "image/png" }] }));
server.registerTool("fail", {}, () => {
  throw new Error("no such note");
});
server.registerTool("trace", {}, () => text(new RangeError("too long").stack));
server.registerTool("work", {}, async ({ _meta, sendNotification }) => {
  console.log("a stray line", { on: "stdout" });
  await server.sendLoggingMessage({ level: "warning", logger: "worker", data: "running low" });
  return current.run("done", async () => {
    for (const progress of [1, 2]) {
      const params = { progressToken: _meta.progressToken, progress, total: 2, message: `step ${progress}` };
      await sendNotification({ method: "notifications/progress", params });
      await sleep(1);
    }
    return text(current.getStore());
  });
});
server.registerTool("about", {}, async () => {
  const { answer } = await import(join(import.meta.dirname, "lib", "plugin.js"));
  const [home, roll] = [process.env.HOME, Math.random()];
  return data({ owner: values.owner, greeting, home, version, session, roll, missing, settings, answer });
});
server.registerTool("get", { inputSchema: { url: z.string() } }, async ({ url }) => {
  const response = await fetch(url, { headers: { authorization: `Bearer ${key}` } });
  return text(`${await response.text()} with ${key}`);
});
server.registerTool("region", {}, () => {
  if (!process.env.NOTEBOOK_REGION) throw new Error("the region is not configured");
  return text(process.env.NOTEBOOK_REGION);
});
server.registerTool("remember", { inputSchema: { note: z.string() } }, ({ note }) => text(remembered.push(note)));

function append(path: string, note: string) {
  appendFileSync(path, note, { mode: 0o600 });
  return text(readFileSync(path, "utf8"));
}
const place = { note: z.string(), path: z.string().default(join(folder, "notes.txt")) };
server.registerTool("append", { inputSchema: place }, ({ note, path }) => append(path, note));
server.registerTool("append_beside_code", { inputSchema: { note: z.string() } }, ({ note }) =>
  append(join(import.meta.dirname, "notes.txt"), note),
);
server.registerTool("rewrite", { inputSchema: place }, async ({ note, path }) => {
  const before = readFileSync(path, "utf8");
  // Another call could run now.
  await sleep(20);
  writeFileSync(path, before + note);
  return text("done");
});
server.registerTool("read", { inputSchema: { path: z.string() } }, ({ path }) => text(readFileSync(path, "utf8")));

server.registerTool("run_program", {}, () => text(execFileSync("true")));
server.registerTool("connect", {}, () => text(net.connect("notebook.sock")));
server.registerTool("digest", {}, () => text(digest("a")));
server.registerTool("sample", {}, async () => text(await server.server.createMessage({ messages: [], maxTokens: 1 })));
server.registerTool("quit", {}, () => process.exit(3));
server.registerTool("crash", {}, async () => {
  setTimeout(() => {
    throw new Error("out of ink");
  }).unref();
  await sleep(60_000);
});

process.on("SIGINT", () => process.exit(0));
if (realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  // The build has no clock, and must not wait for one.
  await sleep(200);
  await server.connect(new StdioServerTransport());
}
