// Opening a registry, and how the binding behaves in its process.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { Registry, setLogger } from "toolcrib-host";
import {
  CACHE,
  ENDLESS,
  REPLIES,
  REPOSITORY,
  examples,
  install,
  open,
  runProgram,
  scratch,
  signalled,
} from "./support.js";

const programs = join(import.meta.dirname, "../node_modules/.bin");

test("an object or a file configures it, and a mistake is named", async (t) => {
  const folder = scratch("conformance");
  writeFileSync(join(folder, "toolcrib.toml"), "[plugins.conformance]\nonly = ['echo']");
  for (const config of [
    { plugins: { conformance: { only: ["echo"] } } },
    pathToFileURL(join(folder, "toolcrib.toml")),
  ]) {
    assert.deepEqual((await open(t, folder, { config })).plugins()[0].tools, ["echo"]);
  }
  await assert.rejects(open(t, folder, { config: { limits: { timout: 1 } } }), {
    kind: "config",
    message: /limits.timout/,
  });
  await assert.rejects(open(t, folder, { limits: {} }), /go in `config`/);
  assert.throws(() => new Registry({ dir: "plugins" }), /Registry.open/);
});

test("a session's state stays until it is deleted", async (t) => {
  const [registry, key] = [await open(t), { scope: "session", key: "k" }];
  const read = async (session) => (await registry.call("get", key, { session })).data.value;
  for (const session of "ab") await registry.call("put", { ...key, value: session }, { session });
  await registry.deleteSession("a");
  assert.deepEqual([await read("a"), await read("b")], [null, "b"]);
});

test("a mounted server answers, and stops with the registry", async (t) => {
  const command = ["python3", join(REPOSITORY, "tests/bindings/echo_server.py")];
  const registry = await open(t, scratch(), { config: { mcp: { echo: { command } } } });
  const server = Number((await registry.call("pid")).message);
  assert.ok(process.kill(server, 0));
  await registry.close();
  assert.throws(() => process.kill(server, 0), { code: "ESRCH" });
});

test("a new plugin is reported to the views that list it", async (t) => {
  const [folder, changed] = [scratch(), signalled()];
  const registry = await open(t, folder);
  const removed = t.mock.fn();
  registry.onChange(removed).remove();
  registry.view({ only: ["word_count"] }).onChange(changed.resolve);
  install(folder, "text");
  await registry.reload();
  assert.deepEqual(await changed.promise, { added: ["word_count"], updated: [], removed: [] });
  assert.equal(removed.mock.callCount(), 0);
});

test("the logger gets the host's lines and the plugins'", async (t) => {
  const [folder, lines] = [scratch("conformance"), []];
  writeFileSync(join(folder, "plugins/bad.wasm"), "not a component");
  setLogger((line) => line.level !== "debug" && lines.push(line));
  t.after(() => setLogger());
  const registry = await open(t, folder);
  assert.match(registry.problems()[0].message, /bad.wasm/);
  await registry.call("report");
  await registry.close();
  assert.deepEqual([lines[0].level, lines[0].isFromGuest], ["error", false]);
  assert.deepEqual(lines.at(-1), { level: "warn", message: "conformance: careful", isFromGuest: true });
});

test("plugins compile in a worker under its budget, whatever NODE_OPTIONS preloads", async (t) => {
  const folder = scratch("conformance");
  const hurried = await open(t, folder, { cacheDir: join(folder, "cache"), config: { compile_timeout: "1ms" } });
  assert.match(hurried.problems()[0].message, /longer than the limit of 1ms/);
  const source = `import { Registry } from "toolcrib-host";
    console.log((await Registry.open({ ...SETTINGS, cacheDir: "other" })).get("echo").name);`;
  const env = { NODE_OPTIONS: "--import=data:text/javascript,console.log(1)" };
  assert.equal(runProgram(folder, source, { env }), "1\necho\n");
});

test("the loop runs beside a spinning guest, and a signal stops it", async (t) => {
  const registry = await open(t, scratch("conformance"), { config: ENDLESS });
  await assert.rejects(registry.call("spin", {}, { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
  await assert.rejects(registry.batch([{ name: "spin" }], { signal: AbortSignal.timeout(50) }), {
    name: "TimeoutError",
  });
  await assert.rejects(registry.call("spin", {}, { signal: AbortSignal.abort() }), { name: "AbortError" });
  const texts = Array.from({ length: 500 }, (_, number) => String(number));
  const echo = async (text) => (await registry.call("echo", { text })).message;
  assert.deepEqual(await Promise.all(texts.map(echo)), texts);
});

test("closing cancels a running call, and refuses later ones", async (t) => {
  const [registry, started] = [await open(t, scratch("misbehaving")), signalled()];
  const sleeping = registry.call("sleep", { millis: 3_600_000 }, { onEvent: started.resolve }).catch((error) => error);
  await started.promise;
  await registry[Symbol.asyncDispose]();
  assert.equal((await sleeping).kind, "cancelled");
  await assert.rejects(registry.call("sleep"), { name: "Problem", message: /closed/ });
});

for (const [how, ending] of Object.entries({ "by itself": "", "through process.exit": "process.exit()" })) {
  test(`the process exits ${how} with a registry open, and its journal whole`, () => {
    const folder = scratch("misbehaving");
    const source = `import { Registry } from "toolcrib-host";
      const registry = await Registry.open({ ...SETTINGS, config: { journal: true } });
      registry.onChange(console.log);
      registry.call("sleep", { millis: 100 }).then(({ message }) => { console.log(message); ${ending} });`;
    assert.equal(runProgram(folder, source), "slept\n");
    assert.match(
      String(execFileSync(join(programs, "toolcrib"), ["calls", "--data-dir", join(folder, "data")])),
      /sleep/,
    );
  });
}

test("it works with require, and in a worker thread that is stopped during a call", () => {
  const source = `const { Worker, isMainThread, parentPort } = require("node:worker_threads");
    require("toolcrib-host").Registry.open(SETTINGS).then(async (registry) => {
      if (!isMainThread) return registry.call("sleep", { millis: 200 }, { onEvent: () => parentPort.postMessage("") });
      const worker = new Worker(__filename);
      await require("node:events").once(worker, "message");
      await worker.terminate();
      console.log((await registry.call("sleep", { millis: 400 })).message);
    });`;
  assert.equal(runProgram(scratch("misbehaving"), source, { name: "program.cjs" }), "slept\n");
});

/** Runs an example, which names no cache or data folder, without touching the user's own. */
function runWithDefaults(folder, source) {
  const env = { XDG_CACHE_HOME: join(CACHE, "home"), XDG_DATA_HOME: join(folder, "data") };
  return runProgram(folder, source, { env });
}

test("the manual's examples run", () => {
  const folder = scratch("text", "files");
  const prelude = `(await import("node:fs")).mkdirSync("notes");
    const [messages, client] = [[], { messages: { create: async () => (${JSON.stringify(REPLIES.anthropic)}) } }];`;
  const source = [prelude, ...examples("embedding-node.md"), "console.log(messages[1].content[0].type)"].join("\n");
  assert.match(runWithDefaults(folder, source), /words: 2.*invalid-arguments.*user 42.*tool_result/s);
});

test("the READMEs' examples run", () => {
  for (const page of ["../README.md", "../bindings/node/README.md"]) {
    const folder = scratch("text");
    assert.match(runWithDefaults(folder, examples(page)[0]), /words: 2/);
  }
});

test("the call in the README's first table runs", () => {
  const folder = scratch("conformance");
  const [, call] = readFileSync(join(REPOSITORY, "README.md"), "utf8").match(/^\| \[Node\].*`(.+)` \|$/m);
  const source = `import { Registry } from "toolcrib-host";
    ${call.replace('"greet", { name:', '"echo", { text:')};
    console.log(message);`;
  assert.equal(runWithDefaults(folder, source), "Ada\n");
});

test("tsc accepts right uses of the installed package, and finds wrong ones", () => {
  const flags = "--noEmit --strict --skipLibCheck --module nodenext --target es2022 --types node".split(" ");
  execFileSync(join(programs, "tsc"), [...flags, join(import.meta.dirname, "typed-use.ts")], { stdio: "inherit" });
});
