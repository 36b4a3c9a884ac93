// Tests that pass natively and fail in the sandbox.

import assert from "node:assert/strict";
import { test } from "node:test";

import { tool } from "toolcrib";
import { TestHost } from "toolcrib/testing";

import { count, post, read } from "./index.js";

test("reads a file that is not granted", async () => {
  assert.match((await new TestHost().call(read, { path: import.meta.filename })).message, /not granted/);
});

test("ignores a bound", async () => {
  assert.deepEqual((await new TestHost().call(count, { step: -1 })).data, [-1, -1]);
});

test("reaches a server that is not granted, with fetch not replaced", async () => {
  assert.equal((await new TestHost().call(post, { url: process.env.SERVER })).data[0], 404);
});

test("calls a tool that the plugin lacks", async () => {
  assert.equal((await new TestHost().call(tool({ description: "Local." }, () => "here"))).message, "here");
});
