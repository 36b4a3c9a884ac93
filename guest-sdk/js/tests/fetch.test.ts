import assert from "node:assert/strict";
import { test } from "node:test";

import { completeFetch } from "../src/engine/fetch.js";

/** Over a stand-in for the engine's fetch, where `/302?URL` redirects and `/loop` never stops. */
function client() {
  const seen: string[] = [];
  const fetch = completeFetch(async (input, init) => {
    const request = new Request(input, { ...init, duplex: "half" } as RequestInit);
    seen.push([request.method, request.url, ...request.headers.keys(), await request.text()].join(" ").trim());
    const { pathname, search } = new URL(request.url);
    if (pathname === "/down") throw new TypeError("NetworkError when attempting to fetch resource");
    if (pathname === "/loop") return new Response(null, { status: 302, headers: { location: "/loop" } });
    if (!search) return new Response("done");
    return new Response("moved", { status: Number(pathname.slice(1)), headers: { location: search.slice(1) } });
  });
  return { fetch, seen };
}

const post = { method: "POST", body: "hi", headers: { authorization: "key", "content-type": "a/b" } };

test("a redirect is followed, and the response says so", async () => {
  const { fetch } = client();
  const response = await fetch(new URL("http://a.test/301?/end"));
  assert.deepEqual([await response.text(), response.redirected], ["done", true]);
  assert.equal((await fetch("http://a.test/end")).redirected, false);
});

test("301 to 303 turn a POST into a GET, and 307 and 308 send it again", async () => {
  for (const status of [301, 302, 303, 307, 308]) {
    const { fetch, seen } = client();
    await fetch(new Request(`http://a.test/${status}?/end`, post));
    const expected =
      status < 307 ? "GET http://a.test/end authorization" : "POST http://a.test/end authorization content-type hi";
    assert.equal(seen[1], expected);
  }
});

test("credentials do not follow a redirect to another origin", async () => {
  const { fetch, seen } = client();
  await fetch("http://a.test/307?http://b.test/end", post);
  assert.equal(seen[1], "POST http://b.test/end content-type hi");
});

test("the redirect option is honoured", async () => {
  const { fetch } = client();
  assert.equal((await fetch("http://a.test/302?/end", { redirect: "manual" })).status, 302);
  await assert.rejects(fetch("http://a.test/302?/end", { redirect: "error" }), /answered with a redirect/);
});

test("a redirect that cannot be followed is an error", async () => {
  const { fetch, seen } = client();
  await assert.rejects(fetch("http://a.test/loop"), /too many redirects/);
  assert.equal(seen.length, 21);
  await assert.rejects(fetch("http://a.test/302?data:,x"), /a data: address/);
  const stream = { method: "POST", body: new Blob(["hi"]).stream() };
  await assert.rejects(fetch("http://a.test/307?/end", stream), /cannot be sent twice/);
});

test("a failure names the origin and nothing more of the URL", async () => {
  await assert.rejects(client().fetch("http://a.test/down?key=secret"), {
    name: "TypeError",
    message:
      "cannot fetch http://a.test: the request failed, or was denied because this plugin is not allowed to make it",
  });
});
