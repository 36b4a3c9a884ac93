// Calls to other tools: the context's `tools` with fakes, and the turns that it takes with the engine's loop.

import assert from "node:assert/strict";
import { test } from "node:test";

import { CallError, Output, ToolError, tool, type Tools } from "toolcrib";
import { TestHost, definitions, type FakeTools } from "toolcrib/testing";
import * as z from "zod";

import { awaitableTools } from "../src/engine/tools.js";
import type { CallOutcome } from "../src/wit.js";

async function using<Result>(fakes: FakeTools, body: (tools: Tools) => Result) {
  let result: Awaited<Result> | undefined;
  const caller = tool({ description: "Calls." }, async (_, { tools }) => void (result = await body(tools)));
  await new TestHost({ tools: fakes }).call(caller);
  return result;
}

const shout = tool(
  {
    description: "Makes text loud.",
    input: z.object({ text: z.string(), key: z.string().default("") }),
    hidden: ["key"],
    readOnly: true,
  },
  ({ text }) => text.toUpperCase(),
);

test("a call gives every part of the tool's output", async () => {
  const parts = { message: "m", data: [1], attachments: [{ mimeType: "a/b", bytes: Uint8Array.of(1), name: "n" }] };
  const outputs = await using({ shout, rich: async () => new Output(parts) }, (tools) =>
    Promise.all([tools.call("shout", { text: "a" }), tools.call("rich")]),
  );
  assert.deepEqual(outputs, [new Output({ message: "A" }), new Output(parts)]);
});

test("a failed call rejects with its kind, message and data", async () => {
  const fakes = {
    fails: () => Promise.reject(new ToolError("no", { data: { code: 7 } })),
    slow: () => Promise.reject(new CallError("too slow", { kind: "timeout" })),
  };
  const call = (name: string, given: FakeTools = fakes) => using(given, (tools) => tools.call(name));
  await assert.rejects(call("fails"), {
    name: "CallError",
    kind: "tool-error",
    message: "fails: no",
    data: { code: 7 },
  });
  await assert.rejects(call("slow"), { kind: "timeout", data: undefined });
  await assert.rejects(call("toString"), { kind: "unknown-tool" });
  await assert.rejects(call("fails", {}), { kind: "not-allowed" });
  await assert.rejects(call("fails"), ToolError);
});

test("arguments must be an object", async () => {
  await assert.rejects(
    using({ shout }, (tools) => tools.call("shout", ["a"])),
    /`shout` must be an object/,
  );
});

test("tools can be listed, searched and described", async () => {
  await using({ shout, count_text: () => 1 }, (tools) => {
    assert.deepEqual(tools.names(), ["count_text", "shout"]);
    assert.deepEqual(tools.search("loud text"), ["shout", "count_text"]);
    assert.deepEqual([tools.search("loud text", 1), tools.search("loud", -1)], [["shout"], []]);
    assert.deepEqual(tools.describe("shout")?.traits, { read_only: true });
    assert.deepEqual(Object.keys(tools.describe("shout")?.schema.properties ?? {}), ["text"]);
    assert.equal(tools.describe("other"), undefined);
  });
});

test("a tool can declare the tools that it needs", () => {
  const needy = tool({ description: "Calls.", needs: { calls: ["plugin:text"] } }, () => "");
  assert.deepEqual(definitions({ needy })[0]?.metadata, { needs: { calls: ["plugin:text"] } });
});

test("all calls start before the first wait, which never holds up a timer or a request", async () => {
  const tasks: (() => void)[] = [];
  const loop = { openRequests: 0, nextTimerDue: Infinity, later: (task: () => void) => void tasks.push(task) };
  const failed = (id: number): CallOutcome => ({ tag: "err", val: { kind: "k", message: `${id}`, data: undefined } });
  const waits: [number[], number | undefined][] = [];
  const finishing = [undefined, 2, 1];
  let lastId = 0;
  const host = {
    names: () => [],
    search: () => [],
    describe: () => undefined,
    start: () => ++lastId,
    wait(ids: Uint32Array, timeout: number | undefined) {
      waits.push([[...ids], timeout]);
      const id = finishing.shift();
      return id === undefined ? undefined : { id, outcome: failed(id) };
    },
  };
  const { call } = awaitableTools(host, loop);
  const both = Promise.all([call("a", "{}"), call("b", "{}")]);
  for (const state of [{}, { openRequests: 1 }, { openRequests: 0, nextTimerDue: performance.now() }]) {
    Object.assign(loop, state);
    assert.equal(tasks.length, 1);
    tasks.pop()?.();
  }
  assert.deepEqual(await both, [failed(1), failed(2)]);
  assert.deepEqual(waits, [
    [[1, 2], 20],
    [[1, 2], 0],
    [[1], 0],
  ]);
  assert.equal(tasks.length, 0);
});
