// The standard `Request`. The engine's own ignores most options, `redirect` among them.

import { Body } from "./body.js";
import { Message, bodyOf } from "./message.js";

const STANDARD_METHOD = /^(DELETE|GET|HEAD|OPTIONS|POST|PUT)$/i;
const FORBIDDEN_METHOD = /^(CONNECT|TRACE|TRACK)$/i;
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

/** The options that a request only stores, with their defaults. */
const DEFAULTS = {
  cache: "default",
  credentials: "same-origin",
  integrity: "",
  keepalive: false,
  mode: "cors",
  redirect: "follow",
  referrer: "about:client",
  referrerPolicy: "",
};

/** @type {(request: Request) => AbortSignal | undefined} The signal, without making one if there is none. */
export let signalOf;

export class Request extends Message {
  /** @type {string} */
  #url;
  /** @type {string} */
  #method;
  /** @type {AbortSignal | undefined} */
  #signal;
  /** @type {Record<string, unknown>} */
  #options;

  static {
    signalOf = (request) => request.#signal;
    for (const name of Object.keys(DEFAULTS)) {
      Object.defineProperty(this.prototype, name, {
        configurable: true,
        /** @this {Request} */
        get() {
          return this.#options[name];
        },
      });
    }
  }

  /**
   * @param {unknown} input
   * @param {RequestInit | null} [init]
   */
  constructor(input, init) {
    init ??= {};
    const base = input instanceof Request ? input : undefined;
    const url = base ? base.#url : checkedUrl(`${input}`);
    const method = init.method === undefined ? (base ? base.#method : "GET") : checkedMethod(`${init.method}`);
    const options = { ...(base ? base.#options : DEFAULTS) };
    for (const name in DEFAULTS) Reflect.set(options, name, Reflect.get(init, name) ?? Reflect.get(options, name));
    if (!["follow", "manual", "error"].includes(`${options.redirect}`)) {
      throw new TypeError(`redirect must be "follow", "manual" or "error", not "${options.redirect}"`);
    }
    const headers = new Headers(init.headers ?? base?.headers);
    const given = init.body ?? null;
    const inherited = base ? bodyOf(base) : null;
    if ((given !== null || inherited) && (method === "GET" || method === "HEAD")) {
      throw new TypeError("Request with GET/HEAD method cannot have body.");
    }

    super(headers, given === null ? (inherited?.take() ?? null) : given instanceof Body ? given : Body.from(given));
    this.#url = url;
    this.#method = method;
    this.#options = options;
    this.#signal = init.signal === undefined && base ? base.#signal : (init.signal ?? undefined);
  }

  get url() {
    return this.#url;
  }

  get method() {
    return this.#method;
  }

  get signal() {
    return (this.#signal ??= new AbortController().signal);
  }

  get destination() {
    return "";
  }

  get duplex() {
    return "half";
  }

  clone() {
    return new Request(this, { body: /** @type {never} */ (bodyOf(this)?.clone()) });
  }
}

/** @param {string} text */
function checkedUrl(text) {
  let url;
  try {
    url = new URL(text);
  } catch (cause) {
    throw new TypeError(`Failed to parse URL from ${text}`, { cause });
  }
  if (url.username || url.password) {
    throw new TypeError("a request's URL cannot include credentials: send an Authorization header instead");
  }
  return url.href;
}

/** @param {string} method */
function checkedMethod(method) {
  if (!TOKEN.test(method) || FORBIDDEN_METHOD.test(method)) throw new TypeError(`'${method}' is not a valid method`);
  return STANDARD_METHOD.test(method) ? method.toUpperCase() : method;
}
