// The standard `fetch`, as Node has it. The engine's own only carries single requests to the host.

import { Body } from "../web/body.js";
import { readDataUrl } from "../web/data-url.js";
import { bodyOf } from "../web/message.js";
import { Request, signalOf } from "../web/request.js";
import { NULL_BODY_STATUSES, REDIRECT_STATUSES, createResponse } from "../web/response.js";
import { STATUS_TEXTS } from "../web/status.js";
import { loop } from "./loop.js";

/** @import { Bytes } from "../web/body.js" */
/** @typedef {{ url: URL, method: string, headers: Headers, body: Bytes | null }} Hop One request to the host. */

const MAX_REDIRECTS = 20;
const HOST_OPTIONS = "no-redirects, decode, explain-failures";
const BODY_HEADERS = ["content-encoding", "content-language", "content-length", "content-location", "content-type"];
const CREDENTIAL_HEADERS = ["authorization", "cookie", "proxy-authorization"];

/** @type {Record<string, string | undefined>} The `cause.code` for each kind of failure that the host reports. */
const CODES = { denied: "EDENIED", timeout: "ETIMEDOUT" };
/** @type {[RegExp, string][]} The same for the other failures, by the host's reason. */
const CAUSES = [
  [/connection refused/i, "ECONNREFUSED"],
  [/connection closed before/, "ECONNRESET"],
];

let lastId = 0;

/**
 * Returns a `fetch` that follows the standard, and whose errors have the host's reason.
 *
 * @param {typeof fetch} send The engine's `fetch`.
 * @returns {typeof fetch}
 */
export function explainFailures(send) {
  return async function fetch(input, init = undefined) {
    const request = new Request(input, init);
    const signal = signalOf(request);
    signal?.throwIfAborted();
    const response = await unlessAborted(signal, respond(send, request));
    const body = bodyOf(response);
    if (body) body.signal = signal;
    return /** @type {never} */ (response);
  };
}

/**
 * @template T
 * @param {AbortSignal | undefined} signal
 * @param {Promise<T>} work
 * @returns {Promise<T>}
 */
function unlessAborted(signal, work) {
  if (!signal) return work;
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal.reason);
    signal.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/**
 * Follows redirects here and not in the host, which would not tell where they led.
 *
 * @param {typeof fetch} send
 * @param {Request} request
 */
async function respond(send, request) {
  const url = new URL(request.url);
  url.hash = "";
  if (url.protocol === "data:" || url.protocol === "blob:") return respondLocally(send, url);

  const { method, headers } = request;
  const { redirect, integrity } = /** @type {globalThis.Request} */ (/** @type {unknown} */ (request));
  const body = bodyOf(request);
  if (!headers.has("accept")) headers.set("accept", "*/*");
  if (!headers.has("accept-encoding")) headers.set("accept-encoding", headers.has("range") ? "identity" : "gzip, br");
  /** @type {Hop} */
  const hop = { url, method, headers, body: (await body?.read()) ?? null };

  for (let redirects = 0; ; redirects++) {
    const { answer, bytes } = await exchange(send, hop, signalOf(request));
    const { status } = answer;
    const isRedirect = REDIRECT_STATUSES.includes(status) && redirect !== "manual";
    if (isRedirect && redirect === "error") throw failure(hop.url, "unexpected redirect");
    const location = isRedirect ? answer.headers.get("location") : null;
    if (location === null) {
      if (integrity) await checkIntegrity(hop.url, bytes, integrity);
      const statusText = STATUS_TEXTS[status] ?? "";
      const head = { status, statusText, type: "basic", url: hop.url.href, redirected: redirects > 0 };
      const hasBody = hop.method !== "HEAD" && !NULL_BODY_STATUSES.includes(status);
      return createResponse(head, Array.from(answer.headers), hasBody ? new Body(bytes) : null);
    }
    if (redirects === MAX_REDIRECTS) throw failure(hop.url, "redirect count exceeded");
    if (status !== 303 && hop.body && !body?.isRepeatable) {
      throw failure(hop.url, "it redirects, and a body that is a stream cannot be sent again");
    }
    follow(hop, status, location);
  }
}

/**
 * @param {typeof fetch} send
 * @param {Hop} hop
 * @param {AbortSignal | undefined} signal
 */
async function exchange(send, { url, method, headers, body }, signal) {
  if (url.protocol !== "http:" && url.protocol !== "https:") throw failure(url, "the scheme is not http or https");
  signal?.throwIfAborted();
  const id = ++lastId;
  headers.set("toolcrib-options", `${HOST_OPTIONS}, id=${id}`);
  // Given the signal, the engine would only stop waiting, and six such requests would block all later ones.
  const cancel = () => void send(url.origin, { headers: { "toolcrib-options": `cancel=${id}` } }).catch(() => {});
  signal?.addEventListener("abort", cancel);
  let answer, bytes;
  loop.openRequests++;
  try {
    answer = await send(url.href, { method, headers: Array.from(headers), ...(body && { body }) });
    bytes = new Uint8Array(await answer.arrayBuffer());
  } catch (error) {
    signal?.throwIfAborted();
    throw failure(url, error instanceof Error ? error.message : String(error));
  } finally {
    loop.openRequests--;
    signal?.removeEventListener("abort", cancel);
  }
  const kind = answer.headers.get("toolcrib-failure");
  if (kind === null) return { answer, bytes };
  const reason = new TextDecoder().decode(bytes);
  throw failure(url, reason, CODES[kind] ?? CAUSES.find(([pattern]) => pattern.test(reason))?.[1]);
}

/**
 * Changes `hop` into the request that a redirect asks for.
 *
 * @param {Hop} hop
 * @param {number} status
 * @param {string} location
 */
function follow(hop, status, location) {
  // A header has one character for each byte, and servers write a location in UTF-8.
  const escaped = location.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
  if (!URL.canParse(escaped, hop.url.href)) throw failure(hop.url, "it redirects to an invalid URL");
  const url = new URL(escaped, hop.url.href);
  if (url.username || url.password) throw failure(hop.url, "it redirects to a URL with credentials");
  url.hash = "";
  if (status === 303 ? hop.method !== "GET" && hop.method !== "HEAD" : status < 303 && hop.method === "POST") {
    hop.method = "GET";
    hop.body = null;
    for (const name of BODY_HEADERS) hop.headers.delete(name);
  }
  if (url.origin !== hop.url.origin) for (const name of CREDENTIAL_HEADERS) hop.headers.delete(name);
  hop.url = url;
}

/**
 * @param {typeof fetch} send
 * @param {URL} url
 */
async function respondLocally(send, url) {
  const blob = url.protocol === "blob:" ? await (await send(url.href)).blob() : undefined;
  const content = blob ? { type: blob.type, bytes: blob } : readDataUrl(url.href);
  if (!content) throw failure(url, "the URL is malformed");
  const head = { statusText: "OK", type: "basic", url: url.href };
  return createResponse(head, { "content-type": content.type }, new Body(content.bytes));
}

/**
 * @param {URL} url
 * @param {Bytes} bytes
 * @param {string} integrity Hashes such as `sha256-BASE64`. One of the strongest kind must match.
 */
async function checkIntegrity(url, bytes, integrity) {
  const bits = ["512", "384", "256"].find((size) => integrity.includes(`sha${size}-`));
  if (!bits) return;
  const digest = btoa(String.fromCharCode(...new Uint8Array(await crypto.subtle.digest(`SHA-${bits}`, bytes))));
  if (!integrity.includes(`sha${bits}-${digest.replace(/=+$/, "")}`)) throw failure(url, "integrity mismatch");
}

/**
 * @param {URL} url The message has only its origin, because the path and the query may contain a secret.
 * @param {string} reason
 */
function failure(url, reason, code = "EFAILED") {
  const cause = Object.assign(new Error(reason), { code });
  return new TypeError(`cannot fetch ${url.origin === "null" ? url.protocol : url.origin}: ${reason}`, { cause });
}
