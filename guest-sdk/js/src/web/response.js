// The standard `Response`. The engine's own cannot be cloned, and knows nothing of redirects.

import { Body } from "./body.js";
import { Message, bodyOf } from "./message.js";

export const NULL_BODY_STATUSES = [101, 103, 204, 205, 304];
export const REDIRECT_STATUSES = [301, 302, 303, 307, 308];

/** @typedef {{ status: number, statusText: string, type: string, url: string, redirected: boolean }} Head */

/** @type {Head} */
const DEFAULT_HEAD = { status: 200, statusText: "", type: "default", url: "", redirected: false };

const REFUSE = {
  value() {
    throw new TypeError("this response's headers are immutable: copy them with `new Headers(response.headers)`");
  },
};

/** @type {(head: Partial<Head>, headers: HeadersInit, body: Body | null) => Response} Its headers cannot change. */
export let createResponse;

export class Response extends Message {
  #head;

  static {
    createResponse = (head, headers, body) => {
      const response = new Response(body, { headers });
      response.#head = { ...DEFAULT_HEAD, ...head };
      Object.defineProperties(response.headers, { append: REFUSE, delete: REFUSE, set: REFUSE });
      return response;
    };
  }

  /**
   * @param {unknown} [body]
   * @param {ResponseInit | null} [init]
   */
  constructor(body = null, init = {}) {
    const status = Math.trunc(init?.status ?? 200);
    const statusText = `${init?.statusText ?? ""}`;
    if (!(status >= 200 && status <= 599)) throw new RangeError(`a status must be from 200 to 599, not ${status}`);
    if (/[^\t\x20-\x7e\x80-\xff]/.test(statusText)) throw new TypeError("Invalid statusText");
    if (body !== null && NULL_BODY_STATUSES.includes(status)) {
      throw new TypeError(`a response with status ${status} cannot have a body`);
    }
    super(new Headers(init?.headers), body === null || body instanceof Body ? body : Body.from(body));
    this.#head = { ...DEFAULT_HEAD, status, statusText };
  }

  static error() {
    return createResponse({ status: 0, type: "error" }, [], null);
  }

  /**
   * @param {unknown} data
   * @param {ResponseInit} [init]
   */
  static json(data, init) {
    const text = JSON.stringify(data);
    if (text === undefined) throw new TypeError("Value is not JSON serializable");
    return new Response(Object.assign(Body.from(text), { type: "application/json" }), init);
  }

  /** @param {string | URL} url */
  static redirect(url, status = 302) {
    if (!REDIRECT_STATUSES.includes(status)) throw new RangeError(`${status} is not a redirect status`);
    return createResponse({ status }, { location: new URL(url).href }, null);
  }

  get status() {
    return this.#head.status;
  }

  get ok() {
    return this.#head.status >= 200 && this.#head.status <= 299;
  }

  get statusText() {
    return this.#head.statusText;
  }

  get type() {
    return this.#head.type;
  }

  get url() {
    return this.#head.url;
  }

  get redirected() {
    return this.#head.redirected;
  }

  clone() {
    const [body, { headers }] = [bodyOf(this)?.clone() ?? null, this];
    if (headers.set === REFUSE.value) return createResponse(this.#head, headers, body);
    return new Response(body, { ...this.#head, headers });
  }
}
