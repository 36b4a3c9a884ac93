// The engine's `fetch` follows no redirect, and fails without saying what it was fetching.

/** The Fetch standard's limit. */
const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
const CREDENTIALS = ["authorization", "cookie", "proxy-authorization"];
const BODY_HEADERS = ["content-encoding", "content-language", "content-length", "content-location", "content-type"];

/**
 * Each hop is a request of its own, so the host checks it against the plugin's grants.
 *
 * @param {typeof fetch} send
 * @returns {typeof fetch}
 */
export function completeFetch(send) {
  return async function fetch(input, init) {
    let url = new URL(input instanceof Request ? input.url : String(input));
    const request = await flatten(input, init ?? {});
    const mode = init?.redirect ?? "follow";

    for (let hops = 0; ; hops++) {
      const response = await send(url.href, request).catch((cause) => {
        if (request.signal?.aborted || !String(cause).includes("NetworkError")) throw cause;
        // The engine discards the host's reason. A path or a query may hold a secret, so neither is named.
        throw new TypeError(
          `cannot fetch ${url.origin}: the request failed, or was denied because this plugin is not allowed to make it`,
          {
            cause,
          },
        );
      });
      const location = REDIRECTS.includes(response.status) ? response.headers.get("location") : null;
      if (location === null || mode === "manual") {
        return hops === 0 ? response : Object.defineProperty(response, "redirected", { value: true });
      }
      await response.body?.cancel();
      if (mode === "error") throw new TypeError(`cannot fetch ${url.origin}: it answered with a redirect`);
      if (hops === MAX_REDIRECTS) throw new TypeError(`cannot fetch ${url.origin}: too many redirects`);
      url = redirect(request, response.status, url, new URL(location, url.href));
    }
  };
}

/**
 * The request as options that can be sent more than once.
 *
 * @param {RequestInfo | URL} input
 * @param {RequestInit} init
 */
async function flatten(input, init) {
  const base = input instanceof Request ? input : undefined;
  const method = init.method ?? base?.method ?? "GET";
  const signal = init.signal ?? base?.signal;
  return {
    ...init,
    method,
    headers: new Headers(init.headers ?? base?.headers ?? {}),
    body: init.body ?? (base?.body ? await base.arrayBuffer() : null),
    ...(signal && { signal }),
  };
}

/**
 * Changes `request` for its next hop, and returns where that goes.
 *
 * @param {Awaited<ReturnType<typeof flatten>>} request
 * @param {number} status
 * @param {URL} from
 * @param {URL} to
 */
function redirect(request, status, from, to) {
  if (to.protocol !== "http:" && to.protocol !== "https:") {
    throw new TypeError(`cannot fetch ${from.origin}: it redirects to a ${to.protocol} address`);
  }
  const method = request.method.toUpperCase();
  if (status === 303 ? method !== "HEAD" : status <= 302 && method === "POST") {
    request.method = "GET";
    request.body = null;
    for (const name of BODY_HEADERS) request.headers.delete(name);
  } else if (request.body instanceof ReadableStream) {
    throw new TypeError(`cannot fetch ${from.origin}: it redirects, and a stream cannot be sent twice`);
  }
  if (to.origin !== from.origin) for (const name of CREDENTIALS) request.headers.delete(name);
  return to;
}
