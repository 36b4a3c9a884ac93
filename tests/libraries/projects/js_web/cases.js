// Uses of `fetch` and other web APIs. The test runs them in Node and in a plugin, and compares the answers.

const head = ({ status, statusText, ok, url, redirected, type }) => ({ status, statusText, ok, url, redirected, type });
const streamOf = (...texts) => ReadableStream.from(texts.map((text) => new TextEncoder().encode(text)));
const attempt = async (action) => {
  try {
    return (await action()) ?? null;
  } catch (error) {
    return `throws ${error?.name ?? error}`;
  }
};
const each = (items, action) => Promise.all(items.map((item) => attempt(() => action(item))));

async function collect(stream) {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return chunks;
}

function form() {
  const data = new FormData();
  data.append('a"b', "one\ntwo é");
  data.append("file", new Blob(["x,y"], { type: "text/csv" }), "t.csv");
  data.append("blob", new Blob([new Uint8Array([0, 65])]));
  return data;
}

const fields = (data) =>
  each([...data], async ([name, value]) => [name, value.name, value.type, value.text ? await value.text() : value]);

function fetching({ url, other }) {
  const echo = async (input, init) => (await fetch(input, init)).json();
  const post = (body, init) => echo(`${url}/echo`, { method: "POST", body, duplex: "half", ...init });
  const redirect = (status, to = "/echo") => `${url}/redirect?status=${status}&to=${encodeURIComponent(to)}`;
  const credentials = { headers: { authorization: "a", cookie: "c", "x-own": "é" } };
  return {
    statuses: () =>
      each([200, 204, 205, 304, 404, 502], async (status) => {
        const response = await fetch(`${url}/status?status=${status}#part`);
        return [head(response), response.body === null, await response.text()];
      }),
    headRequest: async () => (await fetch(`${url}/echo`, { method: "head" })).body,
    followed: async () => head(await fetch(redirect(302, redirect(301, "/echo?é#part")))),
    redirectedBodies: () =>
      each([301, 302, 303, 307, 308], (status) =>
        each(["POST", "PUT"], (method) => echo(redirect(status), { method, body: "text" })),
      ),
    redirectedStream: () => echo(redirect(307), { method: "POST", body: streamOf("a"), duplex: "half" }),
    manual: async () => {
      const response = await fetch(redirect(302), { redirect: "manual" });
      return [head(response), response.headers.get("location"), await response.text()];
    },
    refusedRedirect: () => fetch(new Request(redirect(302), { redirect: "error" })),
    endlessRedirect: () => fetch(redirect(302, "")),
    redirectToData: () => fetch(redirect(302, "data:,a")),
    credentials: () => each([url, other], (to) => echo(redirect(302, `${to}/echo`), credentials)),
    cookies: async () => (await fetch(`${url}/cookies`)).clone().headers.getSetCookie(),
    codings: () => each(["gzip", "deflate", "br"], async (name) => (await fetch(`${url}/coded?name=${name}`)).text()),
    fixedHeaders: async () =>
      each([await fetch(`${url}/echo`), Response.error(), new Response()], (one) => one.clone().headers.set("a", "b")),
    bodies: () =>
      each(
        [
          ...["", "é", 5, {}, new URLSearchParams({ a: "b c" }), new Blob(["b"], { type: "a/b" })],
          ...[new Uint8Array([65, 66, 67]).subarray(1), new Uint8Array([68]).buffer, undefined],
        ],
        post,
      ),
    // The length keeps Node from sending chunks, which the test's server does not read.
    streamBody: () => post(streamOf("a", "b"), { headers: { "content-length": "2" } }),
    multipart: async () => {
      const { body, type } = await post(form());
      return fields(await new Response(body, { headers: { "content-type": type } }).formData());
    },
    requestInput: async () => {
      const request = new Request(`${url}/echo`, { method: "PATCH", body: "b", ...credentials });
      const copy = request.clone();
      return [await echo(request), request.bodyUsed, [...request.headers], await echo(copy, { method: "PUT" })];
    },
    cloned: async () => {
      const response = await fetch(`${url}/status?status=200`);
      const [first, second] = [response.clone(), response.clone()];
      const blob = await first.blob();
      const streamed = await collect(second.body.pipeThrough(new TextDecoderStream()));
      return [head(first), blob.type, blob.size, streamed, second.bodyUsed, [...(await response.bytes())]];
    },
    timeout: () => fetch(`${url}/never`, { signal: AbortSignal.timeout(20) }),
    // More requests than the host runs at once, so an aborted one must give up its place.
    manyTimeouts: async () => [
      await each([..."12345678"], () => fetch(`${url}/never`, { signal: AbortSignal.timeout(50) })),
      (await fetch(`${url}/echo`)).status,
    ],
    unusedTimeout: async () => (await fetch(`${url}/echo`, { signal: AbortSignal.timeout(600_000) })).status,
    aborted: () =>
      each([undefined, "why"], (reason) => {
        const controller = new AbortController();
        setTimeout(() => controller.abort(reason), 10);
        return fetch(`${url}/never`, { signal: AbortSignal.any([controller.signal]) });
      }),
    abortedBefore: () => fetch(`${url}/echo`, { signal: AbortSignal.abort() }),
    integrity: () =>
      each(["sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=", "sha256-AAAA"], async (integrity) =>
        head(await fetch(`${url}/cookies`, { integrity })),
      ),
    localUrls: () =>
      each(["data:,a%20é", "data:Text/HTML;charset=utf-8;base64,w6k=#x", "data:;base64,*", "data:a"], async (local) => {
        const response = await fetch(local);
        return [head(response), response.headers.get("content-type"), await response.text()];
      }),
    objectUrl: async () => (await fetch(URL.createObjectURL(new Blob(["b"])))).text(),
    invalid: () =>
      each(
        [["/a"], ["file:///a"], [url.replace("//", "//u:p@")], [url, { body: "a" }], [url, { redirect: "no" }]],
        (args) => fetch(...args),
      ),
  };
}

const OFFLINE = {
  responses: () =>
    each(
      [
        () => new Response("a", { status: 201, statusText: "Made" }),
        () => Response.json({ a: 1 }, { status: 400 }),
        () => Response.redirect("http://a.test", 307),
        () => Response.error(),
        () => new Response("a", { status: 204 }),
        () => new Response(null, { status: 99 }),
        () => new Response("\ufeffa", new Response(null, { status: 404, headers: { a: "b" } })),
      ],
      async (make) => [head(make()), [...make().headers], await make().text()],
    ),
  readTwice: async () => {
    const response = new Response("a");
    await response.text();
    return [response.bodyUsed, await attempt(() => response.text()), await attempt(() => response.clone())];
  },
  clonedStream: () => {
    const response = new Response(streamOf("a", "b"));
    return each([response.clone(), response], (one) => one.text());
  },
  ownBuffer: async () => (await new Response("abc").body.getReader({ mode: "byob" }).read(new Uint8Array(2))).value[1],
  urlEncoded: async () => fields(await new Response(new URLSearchParams("a=é&a=2")).formData()),
  headers: () => {
    const headers = new Headers(
      new Headers([
        ["Set-Cookie", "a"],
        ["set-cookie", "b"],
        ["B", " 1 "],
        ["b", "2"],
      ]),
    );
    const seen = [];
    headers.forEach((value, name) => seen.push([name, value]));
    return [seen, headers.getSetCookie(), [...new Headers(undefined)], [...new Headers(new Map([["a", 1]]))]];
  },
  tags: () => [new Headers(), new FormData(), new Response(), AbortSignal.abort()].map(String),
  urls: () => [URL.canParse("a"), URL.canParse("a", "http://b"), URL.parse("a"), URL.parse("http://é.test/é").href],
  reasons: () =>
    each([undefined, null, "why"], (reason) => {
      const controller = new AbortController();
      const events = [];
      controller.signal.onabort = (event) => events.push(event.type);
      controller.signal.addEventListener("abort", (event) => events.push(event.target.aborted), { once: true });
      controller.abort(reason);
      controller.abort("again");
      return [String(controller.signal.reason), controller.signal.reason instanceof Error, events];
    }),
  anySignal: () => {
    const controller = new AbortController();
    const any = AbortSignal.any([controller.signal, new AbortController().signal]);
    const events = [];
    any.addEventListener("abort", () => events.push(any.reason));
    controller.abort("why");
    return [events, AbortSignal.any([controller.signal]).reason];
  },
  throwIfAborted: () => AbortSignal.abort().throwIfAborted(),
  textStreams: async () => {
    const bytes = ReadableStream.from(["a\ud83d", "\ude00"]).pipeThrough(new TextEncoderStream());
    const packed = bytes.pipeThrough(new CompressionStream("gzip"));
    return new Response(packed.pipeThrough(new DecompressionStream("gzip"))).text();
  },
  blobStream: () => new Response(new Blob(["a", "b"]).stream()).text(),
  decoders: () =>
    each(["iso-8859-2", "utf-16le", "shift_jis", "no"], (name) =>
      new TextDecoder(name).decode(Uint8Array.of(0xe9, 65)),
    ),
  structuredClone: () => structuredClone(new Map([[1, new Date(0)]])).get(1),
};

export async function run(servers) {
  const answers = {};
  for (const [name, action] of Object.entries({ ...fetching(servers), ...OFFLINE })) {
    answers[name] = await attempt(action);
  }
  return answers;
}
