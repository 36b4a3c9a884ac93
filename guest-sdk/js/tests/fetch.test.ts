import assert from "node:assert/strict";
import { test } from "node:test";

import { explainFailures } from "../src/engine/fetch.js";

const failingWith = (error: Error) => explainFailures(() => Promise.reject(error));

test("a request and its response pass through", async () => {
  const fetch = explainFailures(async (input, init) => new Response(`${init?.method} ${input}`));
  assert.equal(await (await fetch("http://a.test/", { method: "PUT" })).text(), "PUT http://a.test/");
});

test("a failure names the origin and nothing more of the URL", async () => {
  const fetch = failingWith(new TypeError("NetworkError when attempting to fetch resource"));
  const url = "http://a.test/path?key=secret";
  for (const input of [url, new URL(url), new Request(url)]) {
    await assert.rejects(fetch(input), { name: "TypeError", message: /^cannot fetch http:\/\/a\.test: .* make it$/ });
  }
});

test("any other error, such as a timeout, stays as it is", async () => {
  const timeout = new DOMException("too slow", "TimeoutError");
  await assert.rejects(failingWith(timeout)("http://a.test/"), (error) => error === timeout);
});
