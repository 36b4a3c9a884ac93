// `node:http` and `node:https`, as clients.

import { EventEmitter } from "node:events";

import { ClientRequest, IncomingMessage, validateHeaderName, validateHeaderValue } from "./http-request.js";

/**
 * The host pools connections, so an agent only holds its options. It is a function, and not a class,
 * because old packages extend it with `Agent.call(this)`.
 *
 * @this {any}
 */
function Agent(options = {}) {
  Reflect.apply(EventEmitter, this, []);
  Object.assign(this, { options, sockets: {}, freeSockets: {}, requests: {} });
}
Object.setPrototypeOf(Agent.prototype, EventEmitter.prototype);
Agent.prototype.destroy = () => undefined;

/** @param {string} protocol */
function client(protocol) {
  /** @param {any[]} args A URL, options, or both, and then a callback. */
  function request(...args) {
    const callback = typeof args.at(-1) === "function" ? args.pop() : undefined;
    const url = typeof args[0] === "string" || args[0] instanceof URL ? new URL(args.shift()) : undefined;
    const fromUrl = url && {
      protocol: url.protocol,
      hostname: url.hostname,
      port: url.port,
      path: url.pathname + url.search,
      auth: url.username || url.password ? decodeURIComponent(`${url.username}:${url.password}`) : undefined,
    };
    const options = { ...fromUrl, ...args[0] };
    if ((options.protocol ||= protocol) !== protocol) {
      const error = new TypeError(`Protocol "${options.protocol}" not supported. Expected "${protocol}"`);
      throw Object.assign(error, { code: "ERR_INVALID_PROTOCOL" });
    }
    return new ClientRequest(options, callback);
  }
  const get = (/** @type {unknown[]} */ ...args) => request(...args).end();
  return { Agent, globalAgent: Reflect.construct(Agent, []), request, get };
}

export default {
  http: { ...client("http:"), ClientRequest, IncomingMessage, validateHeaderName, validateHeaderValue },
  https: client("https:"),
};
