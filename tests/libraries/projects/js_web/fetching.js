// Each export takes a server's URL, and must give the same answer in Node and in a plugin.

import { outcome, outcomes } from "./outcome.js";

const head = ({ ok, status, statusText, url, redirected, type }) => ({ ok, status, statusText, url, redirected, type });
const echo = async (url, init) => (await fetch(url, init)).json();

export async function responses(url) {
  const response = await fetch(`${url}/page#part`);
  const copy = response.clone();
  const chunks = [];
  for await (const chunk of (await fetch(`${url}/page`)).body.pipeThrough(new TextDecoderStream())) chunks.push(chunk);
  const blob = await copy.blob();
  return {
    head: head(response),
    missing: head(await fetch(`${url}/missing`)),
    cookies: response.headers.getSetCookie(),
    joined: response.headers.get("X-Twice"),
    reading: [response.bodyUsed, await response.text(), response.bodyUsed],
    again: await outcomes(() => response.text(), () => response.clone()),
    changing: await outcomes(() => response.headers.set("a", "b"), () => copy.headers.delete("x-twice")),
    blob: [blob.type, blob.size],
    streamed: chunks.join(""),
    bodiless: [(await fetch(`${url}/empty`)).body, (await fetch(`${url}/page`, { method: "HEAD" })).body],
    data: await (await fetch("data:text/plain;base64,aMOp")).text(),
    isResponse: response instanceof Response,
  };
}

export async function requests(url) {
  const stream = ReadableStream.from([new Uint8Array([104]), new Uint8Array([105])]);
  const bodies = ["é", new URLSearchParams({ a: "b c" }), new Uint8Array([0, 65, 0]).subarray(1, 2), new Blob(["x"], { type: "a/b" })];
  const form = new FormData();
  form.append("name", "é\nx");
  form.append("file", new Blob(["content"], { type: "text/csv" }), "a.csv");
  const sent = await echo(`${url}/echo`, { method: "POST", body: form });
  const received = await new Response(sent.body, { headers: { "content-type": sent.type } }).formData();
  const request = new Request(`${url}/echo`, { method: "put", body: "once", headers: [["authorization", "dummy"]] });
  return {
    bodies: await Promise.all(bodies.map((body) => echo(`${url}/echo`, { method: "POST", body }))),
    form: [received.get("name"), received.get("file").name, received.get("file").type, await received.get("file").text()],
    stream: await new Request(url, { method: "POST", body: stream, duplex: "half" }).text(),
    request: [await echo(request.clone()), await echo(request), request.bodyUsed, await outcome(() => fetch(request))],
    invalid: await outcomes(
      () => fetch("/relative"),
      () => fetch(url, { body: "x" }),
      () => fetch(url, { method: "CONNECT" }),
      () => fetch(url, { headers: { "a b": "c" } }),
      () => fetch(url, { redirect: "sometimes" }),
    ),
  };
}

export async function constructors() {
  const json = Response.json({ a: 1 }, { status: 201 });
  const headers = new Headers({ B: " 1 ", a: "2" });
  headers.append("b", "é");
  return {
    json: [head(json), [...json.headers], await json.json()],
    error: head(Response.error()),
    redirect: Response.redirect("http://a.test/b", 307).headers.get("location"),
    headers: [...headers],
    withMark: await new Response(new Uint8Array([0xef, 0xbb, 0xbf, 0x31, 0xff])).text(),
    invalid: await outcomes(
      () => new Response("", { status: 99 }),
      () => new Response("x", { status: 204 }),
      () => new Response("{").json(),
      () => Response.error().headers.set("a", "b"),
    ),
  };
}

export async function redirects(url) {
  const manual = await fetch(`${url}/redirect?302`, { redirect: "manual" });
  const init = { method: "POST", body: "x", headers: { authorization: "dummy" } };
  return {
    followed: head(await fetch(`${url}/redirect?302`)),
    manual: [head(manual), manual.headers.get("location"), await manual.text()],
    posts: await Promise.all([301, 302, 303, 307, 308].map((status) => echo(`${url}/redirect?${status}`, init))),
    elsewhere: await echo(`${url}/elsewhere`, init),
    failing: await outcomes(() => fetch(`${url}/redirect?302`, { redirect: "error" }), () => fetch(`${url}/loop`)),
  };
}

export async function compression(url) {
  const text = async (path, headers) => (await fetch(url + path, { headers })).text();
  return outcomes(
    () => text("/gzip"),
    () => text("/deflate"),
    () => text("/br"),
    () => text("/gzip", { "accept-encoding": "gzip" }),
    () => text("/gzip", { "accept-encoding": "identity" }),
    () => text("/corrupt"),
  );
}

/** The server never answers `/stall`, so only a signal can end these. */
export async function aborts(url) {
  const stall = (signal) => () => fetch(`${url}/stall`, { signal });
  const controller = new AbortController();
  setTimeout(() => controller.abort("enough"), 20);
  return {
    reasons: await outcomes(
      stall(AbortSignal.timeout(20)),
      stall(controller.signal),
      stall(AbortSignal.abort()),
      stall(AbortSignal.any([AbortSignal.timeout(20)])),
      () => fetch(new Request(`${url}/stall`, { signal: AbortSignal.timeout(20) })),
    ),
    // More than the host runs at once, so an aborted request must give up its place.
    many: await outcomes(...Array.from({ length: 8 }, () => stall(AbortSignal.timeout(50)))),
    // A signal that is still waiting must not delay the end of the call.
    afterwards: (await fetch(`${url}/page`, { signal: AbortSignal.timeout(600_000) })).status,
  };
}
