// Stands for the package `undici`, which is Node's `fetch` on sockets of its own. The host makes each
// connection, so a dispatcher changes nothing.

import { Readable } from "node:stream";

import { NO_SOCKETS, refusing } from "../../node/unsupported.js";

export class Dispatcher {
  compose = () => this;
  close = async () => undefined;
  destroy = async () => undefined;
  dispatch = refusing("undici's Dispatcher.dispatch", NO_SOCKETS);
}
export class Agent extends Dispatcher {}
export class RetryAgent extends Dispatcher {}
export class EnvHttpProxyAgent extends Dispatcher {}

export const ProxyAgent = refusing("undici.ProxyAgent", NO_SOCKETS);
export const Client = refusing("undici.Client", NO_SOCKETS);
export const Pool = refusing("undici.Pool", NO_SOCKETS);
export const WebSocket = refusing("undici.WebSocket", NO_SOCKETS);
export const { fetch, File, FormData, Headers, Request, Response } = globalThis;

let dispatcher = new Agent();
export const getGlobalDispatcher = () => dispatcher;
export const setGlobalDispatcher = (/** @type {Agent} */ chosen) => void (dispatcher = chosen);

/** @type {(url: string | URL, options?: Record<string, any>) => Promise<object>} */
export async function request(url, { query, maxRedirections, method, headers, body, signal } = {}) {
  const target = new URL(url);
  if (query) target.search = String(new URLSearchParams(query));
  const response = await fetch(target, {
    method,
    headers,
    body,
    signal,
    redirect: maxRedirections ? "follow" : "manual",
  });
  const bytes = new Uint8Array(await response.arrayBuffer());
  const text = async () => new TextDecoder().decode(bytes);
  const readers = {
    text,
    json: async () => JSON.parse(await text()),
    arrayBuffer: async () => bytes.buffer,
    bytes: async () => bytes,
    dump: async () => undefined,
  };
  return {
    statusCode: response.status,
    headers: Object.fromEntries(response.headers),
    body: Object.assign(Readable.from([bytes], { objectMode: false }), readers),
  };
}

export default {
  ...{ Agent, Client, Dispatcher, EnvHttpProxyAgent, Pool, ProxyAgent, RetryAgent, WebSocket },
  ...{ File, FormData, Headers, Request, Response, fetch, request, getGlobalDispatcher, setGlobalDispatcher },
};
