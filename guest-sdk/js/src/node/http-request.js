// One request of `node:http`. It collects the body, and then sends it with `fetch`.

import { Buffer } from "node:buffer";
import { EventEmitter } from "node:events";
import { Readable, Writable } from "node:stream";

import { unsupported } from "./unsupported.js";

/** @typedef {string | number | string[]} Value */

/** A program may replace the global with a package that is built on this module. */
const { fetch } = globalThis;

/** Options that would change whom the request reaches or trusts. Only the host decides that. */
const CONNECTION_OPTIONS = ["socketPath", "createConnection", "localAddress", "ca", "cert", "key", "pfx"];

/** @type {(message: string, code: string, Kind?: ErrorConstructor) => Error} */
const coded = (message, code, Kind = Error) => Object.assign(new Kind(message), { code });

/** @param {string} name */
export function validateHeaderName(name) {
  if (typeof name === "string" && /^[\w!#$%&'*+.^`|~-]+$/.test(name)) return;
  throw coded(`Header name must be a valid HTTP token ["${name}"]`, "ERR_INVALID_HTTP_TOKEN", TypeError);
}

/** @param {string} name @param {unknown} value */
export function validateHeaderValue(name, value) {
  if (value !== undefined && !/[^\t -~\x80-\xff]/.test(String(value))) return;
  throw coded(`Invalid character in header content ["${name}"]`, "ERR_INVALID_CHAR", TypeError);
}

/** Stands for the connection, which is the host's. Clients watch it for events, and tune it. */
class Socket extends EventEmitter {
  connecting = false;
  writable = true;
  destroyed = false;

  /** @param {ClientRequest} request */
  constructor(request) {
    super();
    /** @type {(delay: number, callback?: () => void) => this} */
    this.setTimeout = (delay, callback) => {
      request.setTimeout(delay);
      return callback ? this.once("timeout", callback) : this;
    };
    this.destroy = (/** @type {Error | undefined} */ error) => request.destroy(error);
    this.setKeepAlive = this.setNoDelay = this.ref = this.unref = () => this;
  }
}

export class IncomingMessage extends Readable {
  httpVersion = "1.1";
  complete = false;
  aborted = false;
  url = "";
  trailers = {};
  /** @type {string[]} */
  rawHeaders = [];
  /** @type {Record<string, string | string[]>} */
  headers = {};

  /**
   * @param {Response} response
   * @param {Uint8Array} body
   * @param {ClientRequest} request
   */
  constructor(response, body, request) {
    super({ read() {} });
    this.statusCode = response.status;
    this.statusMessage = response.statusText;
    this.req = request;
    this.socket = this.connection = request.socket;
    for (const [name, value] of response.headers) {
      this.rawHeaders.push(name, value);
      this.headers[name] = name === "set-cookie" ? [...(this.headers[name] ?? []), value] : value;
    }
    if (body.length > 0) this.push(body);
    this.push(null);
    this.complete = true;
  }

  /** The whole body has arrived, so no timeout can pass. */
  setTimeout() {
    return this;
  }
}

export class ClientRequest extends Writable {
  aborted = false;
  headersSent = false;
  reusedSocket = false;
  /** @type {IncomingMessage | undefined} */
  res;
  /** @type {Map<string, Value>} */
  #headers = new Map();
  /** @type {Uint8Array[]} */
  #chunks = [];
  #controller = new AbortController();
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #url;

  /**
   * @param {Record<string, any>} options
   * @param {(response: IncomingMessage) => void} [callback]
   */
  constructor(options, callback) {
    super({ autoDestroy: false, signal: options.signal });
    const { agent } = options;
    const refused = CONNECTION_OPTIONS.find((name) => options[name] || agent?.options?.[name]);
    const reason = "a plugin has no sockets, and the host makes each connection";
    if (refused) throw unsupported(`the request option \`${refused}\``, reason);
    if (agent?.proxy || agent?.connect) throw unsupported("an agent that connects through a proxy", reason);

    this.protocol = options.protocol;
    this.method = (options.method ?? "GET").toUpperCase();
    this.path = options.path || "/";
    this.host = options.hostname || options.host || "localhost";
    if (!this.path.startsWith("/")) throw unsupported("a request through a proxy", reason);
    const host = /^[^[].*:.*:|^::/.test(this.host) ? `[${this.host}]` : this.host;
    this.#url = `${this.protocol}//${host}${options.port ? `:${options.port}` : ""}${this.path}`;

    for (const [name, value] of headerPairs(options.headers ?? {})) this.appendHeader(name, value);
    if (options.auth && !this.hasHeader("authorization")) {
      this.setHeader("authorization", `Basic ${Buffer.from(options.auth).toString("base64")}`);
    }
    this.socket = this.connection = new Socket(this);
    if (callback) this.once("response", callback);
    if (options.timeout) this.setTimeout(options.timeout);
    queueMicrotask(() => this.emit("socket", this.socket));
  }

  /** @param {string} name @param {Value} value */
  setHeader(name, value) {
    validateHeaderName(name);
    validateHeaderValue(name, value);
    this.#headers.set(name.toLowerCase(), value);
    return this;
  }

  /** @param {string} name @param {Value} value */
  appendHeader(name, value) {
    const earlier = this.getHeader(name);
    return this.setHeader(name, earlier === undefined ? value : [earlier, value].flat().map(String));
  }

  getHeader = (/** @type {string} */ name) => this.#headers.get(name.toLowerCase());
  hasHeader = (/** @type {string} */ name) => this.#headers.has(name.toLowerCase());
  removeHeader = (/** @type {string} */ name) => void this.#headers.delete(name.toLowerCase());
  getHeaders = () => Object.fromEntries(this.#headers);
  getHeaderNames = () => [...this.#headers.keys()];

  // These tune a connection, and change no result.
  flushHeaders() {}
  setNoDelay() {}
  setSocketKeepAlive() {}

  /** @param {number} delay @param {() => void} [callback] */
  setTimeout(delay, callback) {
    if (callback) this.once("timeout", callback);
    clearTimeout(this.#timer);
    if (delay > 0 && !this.res) {
      this.#timer = setTimeout(() => [this.socket, this].forEach((emitter) => emitter.emit("timeout")), delay);
    }
    return this;
  }

  abort() {
    if (!this.aborted) queueMicrotask(() => this.emit("abort"));
    this.aborted = true;
    this.destroy();
  }

  /** @override @type {Writable["_write"]} */
  _write(chunk, _encoding, callback) {
    this.#chunks.push(chunk);
    callback();
  }

  /** @override @type {Writable["_final"]} */
  _final(callback) {
    this.headersSent = true;
    this.#send().then(
      // In a microtask of its own, what a listener throws is reported as uncaught.
      (response) => queueMicrotask(() => this.#deliver(response)),
      (error) => this.destroy(Object.assign(error, error.cause?.code && { code: error.cause.code })),
    );
    callback();
  }

  /** @override @type {Writable["_destroy"]} */
  _destroy(error, callback) {
    clearTimeout(this.#timer);
    if (this.res) this.res.destroy();
    else this.#controller.abort();
    this.socket.destroyed = true;
    callback(error ?? (this.res ? null : coded("socket hang up", "ECONNRESET")));
  }

  async #send() {
    const headers = new Headers();
    for (const [name, value] of this.#headers) headers.set(name, [value].flat().join(name === "cookie" ? "; " : ", "));
    const body = this.#chunks.length > 0 ? new Uint8Array(Buffer.concat(this.#chunks)) : null;
    const { signal } = this.#controller;
    const response = await fetch(this.#url, { method: this.method, headers, body, signal, redirect: "manual" });
    return new IncomingMessage(response, Buffer.from(await response.arrayBuffer()), this);
  }

  /** @param {IncomingMessage} response */
  #deliver(response) {
    if (this.destroyed) return;
    clearTimeout(this.#timer);
    this.res = response.once("close", () => this.destroy());
    if (!this.emit("response", response)) response.resume();
  }
}

/**
 * @param {Record<string, Value> | any[]} headers An object, a list of pairs, or a flat list of names and values.
 * @returns {[string, Value][]}
 */
function headerPairs(headers) {
  if (!Array.isArray(headers)) return Object.entries(headers);
  if (Array.isArray(headers[0])) return headers;
  return headers.flatMap((name, index) => (index % 2 === 0 ? [[name, headers[index + 1]]] : []));
}
