// The context and state, tested through `TestHost`.

import assert from "node:assert/strict";
import { test } from "node:test";

import { Output, tool, type Context } from "toolcrib";
import { TestHost } from "toolcrib/testing";

const toolWith = <Result>(body: (context: Context) => Result) =>
  tool({ description: "A tool." }, (_, context) => body(context));

test("a tool sees the host's context, and a call can override it", async () => {
  const whoami = toolWith(({ id, session, turn, metadata }) => ({ id, session, turn, metadata }));
  const host = new TestHost({ metadata: { user: "ada" } });
  assert.deepEqual((await host.call(whoami)).data, { id: "test", session: "test", turn: 0, metadata: { user: "ada" } });
  assert.equal((await host.call(whoami, {}, { turn: 4 })).data?.turn, 4);
});

test("events, progress and logs are recorded", async () => {
  const host = new TestHost();
  const report = toolWith(({ emit, progress, log }) => [emit({ type: "step" }), progress(1, 2), log.warn("careful")]);
  await host.call(report);
  assert.deepEqual(host.events, [{ type: "step" }]);
  assert.deepEqual(host.progress, [{ done: 1, total: 2, message: undefined }]);
  assert.deepEqual(host.logs, [{ level: "warn", message: "careful" }]);
  await assert.rejects(host.call(toolWith(({ emit }) => emit([]))), /must be a JSON object/);
});

test("a result comes back as the host would receive it", async () => {
  const attachments = [{ mimeType: "a/b", bytes: Uint8Array.of(1), name: "n" }];
  const parts = { message: "m", status: "s", instruction: "i", audioUrl: "u", clientEvent: { e: 1 }, attachments };
  const output = await new TestHost().call(toolWith(() => new Output({ ...parts, data: new Date(0) })));
  assert.deepEqual({ ...output }, { ...parts, data: "1970-01-01T00:00:00.000Z" });
});

test("a store keeps JSON and bytes, and lists keys in order", () => {
  const { plugin } = new TestHost().state;
  plugin.set("b/2", { é: null });
  plugin.setBytes("b/1", Uint8Array.of(255));
  plugin.set("a", 0);
  plugin.delete("a");
  assert.deepEqual(
    [plugin.get("b/2"), plugin.getBytes("b/1"), plugin.get("a")],
    [{ é: null }, Uint8Array.of(255), undefined],
  );
  assert.deepEqual([plugin.keys(), plugin.keys("b/2")], [["b/1", "b/2"], ["b/2"]]);
  assert.throws(() => plugin.get("b/1"), /`b\/1` is not JSON/);
  assert.throws(() => plugin.set("a", undefined), /cannot be encoded as JSON/);
  assert.throws(() => plugin.setBytes("a", "text" as never), /Uint8Array/);
});

test("sessions share the plugin's scope and not their own", async () => {
  const host = new TestHost();
  const count = toolWith(({ state }) =>
    [state.session, state.plugin].map((store) => {
      store.set("n", (store.get<number>("n") ?? 0) + 1);
      return store.get("n");
    }),
  );
  await host.call(count);
  assert.deepEqual((await host.call(count)).data, [2, 2]);
  assert.deepEqual((await host.call(count, {}, { session: "other" })).data, [1, 3]);
  await assert.rejects(host.call(count, {}, { session: undefined }), /no session/);
});

test("a failed call leaves the state as it was", async () => {
  const host = new TestHost();
  host.state.plugin.set("kept", 1);
  const writeThenFail = toolWith(({ state }) => {
    state.plugin.delete("kept");
    state.plugin.set("added", 1);
    throw new Error(state.plugin.keys().join());
  });
  await assert.rejects(host.call(writeThenFail), { message: "added" });
  assert.deepEqual(host.state.plugin.keys(), ["kept"]);
});

test("one tool can pass its context to another, and gets an error if it does not", async () => {
  const inner = toolWith(({ id }) => id);
  assert.equal((await new TestHost().call(toolWith((context) => inner({}, context)))).message, "test");
  assert.throws(() => inner(), /pass a context as the second argument/);
});
