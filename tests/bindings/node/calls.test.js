// Calls, batches, views and the providers' formats.

import assert from "node:assert/strict";
import { test } from "node:test";
import Anthropic from "@anthropic-ai/sdk";
import { GenerateContentResponse, LiveServerMessage } from "@google/genai";
import OpenAI from "openai";
import { CallError, Problem, Registry } from "toolcrib-host";
import { REPLIES, open, scratch } from "./support.js";

test("arguments are an object or JSON text, and the plugin gets the caller's context", async (t) => {
  const registry = await open(t);
  for (const args of [{ text: "a b" }, '{"text": "a b"}']) {
    assert.equal((await registry.call("word_count", args)).data.words, 2);
  }
  const { data } = await registry.call("whoami", undefined, { session: "s", turn: 3, metadata: { a: 1 }, callId: "c" });
  assert.deepEqual(data, { id: "c", session: "s", turn: 3, metadata: { a: 1 } });
});

test("every part of a result arrives", async (t) => {
  const { usage, ...result } = await (await open(t)).call("rich");
  assert.ok(usage.fuel > 0 && usage.milliseconds > 0);
  assert.deepEqual(result, {
    status: "queued",
    message: "made",
    data: { n: 1 },
    instruction: "Be brief.",
    attachments: [{ mimeType: "image/png", bytes: Buffer.from([0, 1, 255]), name: "dot.png", uri: undefined }],
    clientEvent: { type: "done" },
    audioUrl: "https://example.com/a.mp3",
    cached: false,
    skipContextChunk: false,
    persistContext: false,
  });
});

test("half a surrogate pair is replaced, and text that only looks like one is kept", async (t) => {
  const { message } = await (await open(t)).call("echo", { text: "a\ud83d \\ud83d 😀" });
  assert.equal(message, "a\ufffd \\ud83d 😀");
});

test("a wrong option is named", async (t) => {
  const registry = await open(t);
  for (const options of [
    { sesion: "a" },
    { session: 7 },
    { timeout: -1 },
    { timeout: "5" },
    { signal: new AbortController() },
  ]) {
    await assert.rejects(registry.call("whoami", {}, options), {
      name: "TypeError",
      message: RegExp(Object.keys(options)),
    });
  }
  await assert.rejects(registry.call("echo", { text: 1n }), /BigInt/);
});

test("a mistake that types would catch is named", async (t) => {
  const registry = await open(t);
  const mistakes = [
    [() => Registry.open("plugins"), /must be an object with any of: dir/],
    [() => registry.call("whoami", {}, "chat-7"), /must be an object with any of: session/],
    [() => registry.call({ name: "whoami" }), /name must be a string/],
    [() => registry.call("whoami", Promise.resolve({})), /await it first/],
    [() => registry.call("whoami", {}, { hidden: Promise.resolve({}) }), /await it first/],
    [() => registry.dispatch("openai", Promise.resolve(REPLIES.openai)), /await it first/],
    [() => registry.batch([{ name: "echo", args: { text: "a" } }]), /`args`.*`arguments`/],
    [() => registry.cacheResults({ maxBytes: 1 }), /`lifetime`/],
    [() => registry.cacheResults({ lifetime: 1 }), /`maxBytes`/],
  ];
  for (const [mistake, message] of mistakes)
    await assert.rejects(async () => mistake(), { name: "TypeError", message });
});

test("an error keeps its message as JSON", async (t) => {
  const [error] = await (await open(t)).batch([{ name: "fail", arguments: { message: "no" } }]);
  const { kind, message } = JSON.parse(JSON.stringify(error));
  assert.deepEqual([kind, message], ["tool-error", "fail: no"]);
  assert.equal(JSON.parse(JSON.stringify(new Problem("config", "wrong"))).message, "wrong");
});

test("a failure is an error with its kind", async (t) => {
  const registry = await open(t, scratch("misbehaving"), { config: { limits: { fuel: 10 ** 8 } } });
  const kinds = { nope: "unknown-tool", sleep: "invalid-arguments", panic: "trap", spin: "out-of-fuel" };
  for (const [name, kind] of Object.entries(kinds)) {
    await assert.rejects(registry.call(name), (error) => error instanceof CallError && error.kind === kind);
  }
  await assert.rejects(registry.call("long_sleep", {}, { timeout: 50 }), { kind: "timeout", message: /50ms/ });
});

test("events and progress arrive in order before the result", async (t) => {
  const events = [];
  await (await open(t)).call("report", {}, { callId: "c", onEvent: async (event) => events.push(await event) });
  assert.deepEqual(events, [
    { kind: "client", callId: "c", data: { type: "step" } },
    { kind: "progress", callId: "c", done: 1, total: 2, message: "half" },
  ]);
});

test("a batch gives each call's outcome in order, whatever their ids", async (t) => {
  const [registry, early] = [await open(t), []];
  const calls = [{ id: "1", name: "echo", arguments: { text: "a" } }, { id: "1", name: "nope" }, { name: "rich" }];
  const outcomes = await registry.batch(calls, { onResult: (index, { message }) => (early[index] = message) });
  assert.deepEqual([outcomes[0].message, outcomes[1].kind, outcomes[2].message], ["a", "unknown-tool", "made"]);
  assert.deepEqual(
    early,
    Array.from(outcomes, ({ message }) => message),
  );
  assert.deepEqual(registry.results("portable", calls, outcomes), await registry.dispatch("portable", calls));
});

test("a view lists and runs only its tools, and search finds them", async (t) => {
  const registry = await open(t);
  const names = (tools) => tools.map(({ name }) => name);
  const view = registry.view({ capabilities: ["text"] }).view({ only: ["echo", "whoami"] });
  assert.deepEqual([names(view.tools()), view.get("whoami")], [["echo"], undefined]);
  assert.equal(registry.view({ excludeCapabilities: ["text"] }).get("echo"), undefined);
  await assert.rejects(view.call("whoami"), { kind: "not-allowed" });
  assert.throws(() => registry.view({ only: () => true }), TypeError);
  assert.throws(() => registry.view({ onyl: ["echo"] }), /onyl/);
  assert.deepEqual(names(registry.search("count the words", 1)), ["word_count"]);
  assert.deepEqual(names(registry.withSearch().tools()), ["find_tools", "call_tool"]);
});

test("results are reused within a session once the cache is on", async (t) => {
  const [registry, cached] = [await open(t), []];
  registry.cacheResults({ maxBytes: 1 << 20, lifetime: 3_600_000 });
  for (const session of "aab") cached.push((await registry.call("echo", { text: "a" }, { session })).cached);
  assert.deepEqual(cached, [false, true, false]);
});

test("each provider's own objects are dispatched", async (t) => {
  const registry = await open(t);
  const answering = (format) => ({ apiKey: "none", fetch: async () => Response.json(REPLIES[format]) });
  const request = (format) => ({ model: "m", max_tokens: 1, messages: [], tools: registry.declarations(format) });
  const replies = {
    openai: await new OpenAI(answering("openai")).chat.completions.create(request("openai")),
    "openai-responses": await new OpenAI(answering("openai-responses")).responses.create(request("openai-responses")),
    anthropic: await new Anthropic(answering("anthropic")).messages.create(request("anthropic")),
    gemini: Object.assign(new GenerateContentResponse(), REPLIES.gemini),
    "gemini-live": Object.assign(new LiveServerMessage(), REPLIES["gemini-live"]),
  };
  for (const [format, reply] of Object.entries(replies)) {
    const answer = await registry.dispatch(format, reply);
    assert.match(JSON.stringify(answer), /words\\?":2/);
    const calls = registry.calls(format, reply);
    assert.deepEqual(registry.results(format, calls, await registry.batch(calls)), answer);
  }
  await assert.rejects(
    registry.dispatch("anthropic", replies.openai),
    (error) => error instanceof Problem && error.kind === "format",
  );
  assert.equal(registry.view({ only: ["echo"] }).declarations("openai", { strict: true })[0].function.strict, true);
});
