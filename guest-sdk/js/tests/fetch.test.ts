// `tests/libraries/test_js_web.py` compares the rest of `fetch` with Node's, in a real plugin.

import assert from "node:assert/strict";
import { test } from "node:test";

import { explainFailures } from "../src/engine/fetch.js";

const failingAs = (kind: string) =>
  explainFailures(async () => new Response("the reason", { status: 502, headers: { "toolcrib-failure": kind } }));

test("a failure has the host's reason and a code, and no more of the URL than its origin", async () => {
  for (const [kind, code] of Object.entries({ denied: "EDENIED", timeout: "ETIMEDOUT", failed: "EFAILED" })) {
    const error = await failingAs(kind)("http://a.test/path?key=secret").catch((thrown) => thrown);
    assert.equal(String(error), "TypeError: cannot fetch http://a.test: the reason");
    assert.equal(error.cause.code, code);
  }
});

test("an error of the engine's is a failure too", async () => {
  const fetch = explainFailures(() => Promise.reject(new TypeError("NetworkError")));
  await assert.rejects(fetch("http://a.test/"), { message: "cannot fetch http://a.test: NetworkError" });
});

test("an abort rejects with its own reason, though the host has not answered", async () => {
  const controller = new AbortController();
  const fetch = explainFailures(() => new Promise(() => controller.abort("why")));
  await assert.rejects(fetch("http://a.test/", { signal: controller.signal }), (reason) => reason === "why");
});
