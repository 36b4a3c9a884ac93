// The `toolset` export, as the bindings call it.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Output, ToolError, tool, type Context } from "toolcrib";
import * as z from "zod";

import { createToolset } from "../src/toolset.js";
import type { Host } from "../src/wit.js";

const description = "A tool.";

function load(exports: object) {
  const hostCalls: unknown[][] = [];
  const recordCall =
    (_: Host, name: string) =>
    (...args: unknown[]) => {
      hostCalls.push([name, ...args]);
      return { id: "7", session: undefined, turn: 2, metadata: '{"user":"ada"}' };
    };
  return { hostCalls, ...createToolset(exports, new Proxy({} as Host, { get: recordCall })) };
}

/** The outcome, without its empty parts. */
async function run(body: (args: unknown, context: Context) => unknown, options = {}) {
  const { execute, hostCalls } = load({ it: tool({ description, ...options }, body) });
  const { tag, val } = await execute("it", "{}");
  const parts = Object.entries(val).filter(([, part]) => part !== undefined && part.length !== 0);
  return { tag, ...Object.fromEntries(parts), ...(hostCalls.length > 0 && { hostCalls }) } as Record<string, unknown>;
}

const throwing = (thrown: unknown) => () => {
  throw thrown;
};

test("an integer that a number would round is refused", async () => {
  const { execute } = load({ it: tool({ description, input: { type: "object" } }, () => "ran") });
  for (const [args, tag] of [
    ['{"a":[9007199254740993]}', "err"],
    ['{"a":9007199254740992,"b":6.02e+23,"c":"\\"9007199254740993","d":true}', "ok"],
  ] as const) {
    assert.equal((await execute("it", args)).tag, tag, args);
  }
});

test("definitions are JSON text, with metadata only where there are traits", () => {
  const input = { type: "object" };
  const exports = {
    a: tool({ description, input }, () => ""),
    b: tool({ description, input, isCore: true }, () => ""),
  };
  assert.deepEqual(load(exports).definitions(), [
    { name: "a", description, schema: '{"type":"object"}', metadata: undefined },
    { name: "b", description, schema: '{"type":"object"}', metadata: '{"is_core":true}' },
  ]);
});

test("text is a message, nothing is empty, and any other value is data", async () => {
  assert.deepEqual(await run(() => "hé"), { tag: "ok", message: "hé" });
  assert.deepEqual(await run(() => undefined), { tag: "ok" });
  assert.deepEqual(await run(() => null), { tag: "ok" });
  assert.deepEqual(await run(() => false), { tag: "ok", data: "false" });
  assert.deepEqual(await run(async () => ({ message: "m", tag: "err" })), {
    tag: "ok",
    data: '{"message":"m","tag":"err"}',
  });
  assert.deepEqual(await run(() => ({ then: (done: (n: number) => void) => done(1) })), { tag: "ok", data: "1" });
});

test("with an output schema, text and null are data too", async () => {
  const output = z.string().nullable();
  assert.deepEqual(await run(() => "a", { output }), { tag: "ok", data: '"a"' });
  assert.deepEqual(await run(() => null, { output }), { tag: "ok", data: "null" });
});

test("every part of an Output reaches the host", async () => {
  const bytes = Uint8Array.of(1);
  const attachments = [{ mimeType: "image/png", bytes, name: "a.png", uri: "file:///a" }];
  const parts = { message: "m", data: 0, instruction: "i", clientEvent: { e: 1 }, audioUrl: "u", status: "s" };
  assert.deepEqual(await run(() => new Output({ ...parts, attachments })), {
    tag: "ok",
    message: "m",
    data: "0",
    attachments: [{ mimeType: "image/png", bytes, uri: "file:///a", metadata: '{"name":"a.png"}' }],
    metadata: '{"instruction":"i","client_event":{"e":1},"audio_url":"u","status":"s"}',
  });
});

test("a ToolError carries its parts and logs nothing", async () => {
  const error = new ToolError("no", { data: { code: 7 }, cause: "private" });
  assert.deepEqual(await run(throwing(error)), { tag: "err", message: "no", data: '{"code":7}' });
  assert.equal(error.cause, "private");
});

test("any other error gives the model its message, and the log its stack", async () => {
  const { hostCalls, ...outcome } = await run(() => Promise.reject(new RangeError("too far")));
  assert.deepEqual(outcome, { tag: "err", message: "too far" });
  assert.match(String(hostCalls), /^log,warn,RangeError: too far\n[^]*toolset\.test/);
});

test("whatever is thrown becomes a message", async () => {
  const cases = [
    ["text", "text"],
    [undefined, "undefined"],
    [{ code: 1 }, '{"code":1}'],
    [new TypeError(), "TypeError"],
  ];
  for (const [thrown, message] of cases) assert.equal((await run(throwing(thrown))).message, message);
});

test("a result that cannot be sent is an error, not a trap", async () => {
  const cases: [() => unknown, RegExp][] = [
    [async () => 1n, /BigInt/],
    [() => new Output({ message: 1 } as never), /`message` must be a string/],
    [() => new Output({ text: "" } as never), /no part `text`/],
    [() => new Output("text" as never), /constructor takes an object/],
    [() => new Output({ attachments: [{ mimeType: "a/b", bytes: "" as never }] }), /Uint8Array/],
    [throwing(new ToolError("no", { data: 1n })), /its error could not be encoded/],
  ];
  for (const [body, message] of cases) {
    const outcome = await run(body);
    assert.equal(outcome.tag, "err");
    assert.match(String(outcome.message), message);
  }
});

test("running out of memory is rethrown, so that the host reports its memory limit", async () => {
  await assert.rejects(run(throwing("out of memory")), Error);
});

test("an unknown name is an error", async () => {
  const { tag, val } = await load({ a: tool({ description }, () => "") }).execute("constructor", "{}");
  assert.deepEqual([tag, val.message], ["err", "this plugin has no tool named `constructor`"]);
});

test("the host is asked for the context once, however much of it is read", async () => {
  assert.deepEqual(await run((_, { id, turn, metadata }) => [id, turn, metadata]), {
    tag: "ok",
    data: '["7",2,{"user":"ada"}]',
    hostCalls: [["current"]],
  });
});

test("loading exercises each part of a schema and runs none of the author's checks, and a call builds no schema", (t) => {
  const authorCheck = t.mock.fn((value: unknown) => value);
  const shape = z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("dot"), x: z.number().refine(authorCheck) }),
    z.object({ kind: z.literal("path"), steps: z.array(z.object({ to: z.string().transform(authorCheck) })) }),
  ]);
  const standard = z.object({ shape }).refine(authorCheck)["~standard"];
  const [validate, input] = [t.mock.fn(standard.validate), t.mock.fn(standard.jsonSchema.input)];
  const schema = { "~standard": { ...standard, validate, jsonSchema: { ...standard.jsonSchema, input } } };

  const { execute } = load({ draw: tool({ description, input: schema }, () => "") });
  assert.deepEqual(
    validate.mock.calls.map((call) => JSON.stringify(call.arguments[0])),
    ['{"shape":{"kind":"dot"}}', '{"shape":{"kind":"path","steps":[{}]}}'],
  );
  assert.equal(authorCheck.mock.callCount(), 0);
  execute("draw", '{"shape":{"kind":"dot","x":1}}');
  assert.deepEqual([authorCheck.mock.callCount(), input.mock.callCount()], [2, 1]);
});
