// Tests that pass both natively and in the sandbox.

import assert from "node:assert/strict";
import { test } from "node:test";

import { TestHost } from "toolcrib/testing";

import { count, draw, post } from "./index.js";

// First, so that `fetch` is already replaced when the test host first looks at it.
test("a mock of fetch answers requests", async (t) => {
  const answer = async () => new Response(Uint8Array.of(255), { status: 201, headers: { "x-tag": "a" } });
  const { mock } = t.mock.method(globalThis, "fetch", answer);
  assert.deepEqual((await new TestHost().call(post, { url: "https://a.test/p?x=1" })).data, [201, "a", [255]]);
  const [url, { method, headers, body }] = mock.calls[0].arguments;
  assert.deepEqual([url, method, headers["x-key"], body], ["https://a.test/p?x=1", "POST", "k", "é"]);
});

test("a mock of fetch can fail a request", async (t) => {
  t.mock.method(globalThis, "fetch", () => Promise.reject(new Error("the line is down")));
  await assert.rejects(new TestHost().call(post, { url: "https://a.test/" }), /the line is down/);
});

test("state, events, progress and logs", async () => {
  const host = new TestHost({ session: "a", turn: 2, metadata: { user: "ada" } });
  host.state.plugin.set("n", 10);
  host.state.plugin.set("stale", true);
  assert.deepEqual((await host.call(count)).data, [1, 11]);
  assert.deepEqual(host.events, [{ turn: 2, user: "ada" }]);
  assert.deepEqual(host.progress, [{ done: 1, total: undefined, message: "half" }]);
  assert.deepEqual(host.logs, [{ level: "warn", message: "counted" }]);
  assert.deepEqual((await host.call(count, { step: 2 }, { session: "b" })).data, [2, 13]);
  assert.deepEqual([host.state.session.get("n"), host.state.plugin.keys()], [1, ["n"]]);
});

test("calls that overlap keep each other's writes", async () => {
  const host = new TestHost();
  await Promise.all(["test", "other"].map((session) => host.call(count, {}, { session })));
  assert.equal(host.state.session.get("n"), 1);
  assert.equal((await host.call(count, {}, { session: "other" })).data[0], 2);
});

test("a failure has its parts and leaves the state", async () => {
  const host = new TestHost();
  const { output } = await host.call(count, { thenFail: true }).catch((error) => error);
  assert.deepEqual({ ...output }, { message: "no more", data: { at: 1 }, instruction: "Stop." });
  assert.deepEqual(host.state.plugin.keys(), []);
});

test("every part of a result", async () => {
  assert.deepEqual(await new TestHost().call(draw), draw());
});
