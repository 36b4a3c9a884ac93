// Functions as tools, approval hooks and observers.

import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import { test } from "node:test";
import { tool as langChainTool } from "@langchain/core/tools";
import * as guestSdk from "toolcrib";
import * as host from "toolcrib-host";
import { z } from "zod";
import { open, signalled } from "./support.js";

const plain = (run) => host.tool({ description: "A function." }, run);
const failure = new Error("boom");
const boom = () => {
  throw failure;
};

for (const [name, { tool, Output, ToolError }] of Object.entries({ "toolcrib-host": host, toolcrib: guestSdk })) {
  test(`a function may be written with ${name}`, async (t) => {
    const [registry, events] = [await open(t), []];
    const input = z.object({ user: z.int(), limit: z.int().default(1) });
    const orders = tool(
      { description: "Lists.", input, hidden: ["user"], promptInstruction: "Ask first." },
      (args, context) => {
        context.progress(1, 2);
        context.emit(args);
        if (args.limit > 1) throw new ToolError("too many", { data: { most: 1 } });
        return new Output({
          message: context.session,
          attachments: [{ mimeType: "image/png", bytes: Uint8Array.of(255) }],
        });
      },
    );
    registry.register({ orders });
    assert.deepEqual(Object.keys(registry.get("orders").schema.properties), ["limit"]);
    assert.match(registry.prompt(), /Ask first/);

    const options = { hidden: { user: 42 }, session: "s", onEvent: (event) => events.push(event) };
    const { message, attachments } = await registry.call("orders", {}, options);
    assert.deepEqual([message, attachments[0].bytes[0], events[0].done], ["s", 255, 1]);
    assert.deepEqual(events[1].data, { user: 42, limit: 1 });
    const error = await registry.call("orders", { limit: "2" }, options).catch((error) => error);
    assert.deepEqual([error.message, error.result.data], ["orders: too many", { most: 1 }]);
    await assert.rejects(registry.call("orders", { user: 1 }, options), { kind: "invalid-arguments" });
  });
}

test("a function hides a plugin's tool until it is removed, and an invalid one adds nothing", async (t) => {
  const registry = await open(t);
  for (const answer of ["first", "second"]) {
    registry.register({ rich: plain(() => answer) });
    assert.equal((await registry.call("rich")).message, answer);
  }
  assert.deepEqual([registry.unregister("rich"), (await registry.call("rich")).message], [true, "made"]);
  assert.throws(() => registry.register({ good: plain(boom), bad: host.tool({}, boom) }), { kind: "definition" });
  assert.throws(() => registry.register({ good: plain(boom) }, { bare: boom }), /there is no tool here/);
  assert.throws(() => registry.register(plain(boom)), /has no name/);
  assert.equal(registry.get("good"), undefined);
});

test("whatever a function throws or returns is that call's outcome", async (t) => {
  const registry = await open(t);
  const endless = {};
  endless.self = endless;
  const deep = JSON.parse("[".repeat(200) + "]".repeat(200));
  const bodies = { boom, cyclic: () => endless, deep: () => deep, odd: () => Promise.reject(endless), none() {} };
  registry.register(Object.fromEntries(Object.entries(bodies).map(([name, body]) => [name, plain(body)])));
  await assert.rejects(registry.call("boom"), { kind: "tool-error", message: "boom: boom", cause: failure });
  const outcomes = await registry.batch(Object.keys(bodies).map((name) => ({ name })));
  const ends = outcomes.map((outcome) => outcome.kind ?? outcome.status);
  assert.deepEqual(ends, ["tool-error", "invalid-output", "invalid-output", "tool-error", "success"]);
  assert.equal(outcomes[0].cause, failure);
});

test("functions in a batch overlap, can call the registry, and see the caller's storage", async (t) => {
  const [registry, storage, met] = [await open(t), new AsyncLocalStorage(), signalled()];
  registry.register({
    first: plain(async () => (await met.promise, registry.call("echo", { text: storage.getStore() }))),
    second: plain(() => met.resolve()),
  });
  const [first] = await storage.run("mine", () => registry.batch([{ name: "first" }, { name: "second" }]));
  assert.equal(first.data.message, "mine");
});

test("a LangChain tool is registered as it is", async (t) => {
  const registry = await open(t);
  const schema = z.object({ a: z.number(), b: z.number() });
  const image = { type: "image", mimeType: "image/png", data: "/w==" };
  registry.register(
    langChainTool(({ a, b }) => ({ sum: a + b }), { name: "add", description: "Adds.", schema }),
    langChainTool((text) => [{ type: "text", text }, image], { name: "draw", description: "Draws." }),
  );
  assert.deepEqual((await registry.call("add", { a: 1, b: "2" })).data, { sum: 3 });
  const { message, attachments } = await registry.call("draw", { input: "[a]" });
  assert.deepEqual([message, attachments[0].bytes[0]], ["[a]", 255]);
});

test("only true approves, and a hook can be removed", async (t) => {
  const registry = await open(t);
  const key = { scope: "plugin", key: "k" };
  for (const [verdict, message] of [
    ["ask Ada", /ask Ada/],
    [false, /not approved/],
    [undefined, /must return true/],
    [1, /not 1/],
  ]) {
    const subscription = registry.requireApproval(async () => verdict);
    await assert.rejects(registry.view({ only: ["put"] }).call("put", { ...key, value: "v" }), {
      kind: "not-allowed",
      message,
    });
    subscription.remove();
    assert.equal((await registry.call("get", key)).data.value, null);
  }
});

test("an observer sees each call until it is removed", async (t) => {
  const [registry, seen] = [await open(t), []];
  const subscription = registry.observe({
    start: (call) => seen.push([call.tool.name, call.arguments, call.session]),
    complete: async (_, result) => seen.push(await result.message),
    error: (_, error) => seen.push(error.kind),
    refused: (name, error) => seen.push([name, error.kind]),
  });
  await registry.call("echo", { text: "a" }, { session: "s" });
  await registry.batch([{ name: "fail", arguments: { message: "no" } }]);
  await registry.batch([{ name: "nope" }]);
  subscription[Symbol.dispose]();
  await registry.call("rich");
  const failed = ["fail", { message: "no" }, undefined];
  assert.deepEqual(seen, [["echo", { text: "a" }, "s"], "a", failed, "tool-error", ["nope", "unknown-tool"]]);
});

for (const [place, ran] of Object.entries({ approval: false, start: false, complete: true })) {
  test(`what is thrown in ${place} fails only its own call`, async (t) => {
    const [registry, key] = [await open(t), { scope: "plugin", key: "k" }];
    const hook = (call) => call.tool.name !== "put" || boom();
    if (place === "approval") registry.requireApproval(hook);
    else registry.observe({ [place]: hook });
    const [failed, fine] = await registry.batch([{ name: "put", arguments: { ...key, value: "v" } }, { name: "rich" }]);
    assert.deepEqual([failed.cause, failed.message.includes("it ran"), fine.message], [failure, ran, "made"]);
    assert.equal((await registry.call("get", key)).data.value, ran ? "v" : null);
  });
}

test("what is thrown in onEvent fails the call, and keeps its result", async (t) => {
  const error = await (await open(t)).call("rich", {}, { onEvent: boom }).catch((error) => error);
  assert.deepEqual([error.cause, error.result.data], [failure, { n: 1 }]);
});

test("a signal or a timeout aborts a function's own signal, and the observers hear of it", async (t) => {
  const [registry, controller, kinds, stopped] = [await open(t), new AbortController(), [], []];
  registry.observe({ error: (_, error) => kinds.push(error.kind) });
  const wait = (_, { signal }) => {
    stopped.push(once(signal, "abort"));
    controller.abort(failure);
    return new Promise(() => {});
  };
  registry.register({ wait: plain(wait) });
  await assert.rejects(registry.call("wait", {}, { signal: controller.signal }), (reason) => reason === failure);
  await assert.rejects(registry.call("wait", {}, { timeout: 50 }), { kind: "timeout" });
  assert.deepEqual([kinds, (await Promise.all(stopped)).length], [["cancelled", "timeout"], 2]);
});
