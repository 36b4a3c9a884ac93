// The context's `tools`, through which a tool calls the host's other tools.

import { ToolError, decode } from "./output.js";

/** @import { Tools } from "../types/index.js" */
/** @import { Host } from "./wit.js" */

const MAX_U32 = 2 ** 32 - 1;
/** Text without this has no integer that a number would round, and is parsed the fast way. */
const LONG_INTEGER = /(?:^|[^.\d])\d{16}/;

export class CallError extends ToolError {
  /** @override */
  name = "CallError";

  /**
   * @param {string} message
   * @param {{ kind?: string, data?: unknown }} [options]
   */
  constructor(message, { kind = "tool-error", data } = {}) {
    super(message);
    this.kind = kind;
    this.data = data;
  }
}

/**
 * @param {Host["tools"]} host
 * @returns {Tools}
 */
export function createTools(host) {
  return {
    // Copied, because the bindings have an `Array` class of their own.
    names: () => Array.from(host.names()),
    search: (query, limit = 5) =>
      Array.from(host.search(String(query), Math.min(Math.max(Math.trunc(limit) || 0, 0), MAX_U32))),
    describe(name) {
      const found = host.describe(String(name));
      if (!found) return undefined;
      const { description, schema, metadata = "{}" } = found;
      return { name: found.name, description, schema: JSON.parse(schema), traits: JSON.parse(metadata) };
    },
    async call(name, args = {}) {
      const json = stringifyExactly(args);
      if (!json?.startsWith("{")) throw new TypeError(`the arguments for \`${name}\` must be an object`);
      const outcome = await host.call(String(name), json);
      if (outcome.tag === "ok") return /** @type {never} */ (decode(outcome.val, parseExactly));
      const { kind, message, data } = outcome.val;
      throw new CallError(message, { kind, data: data === undefined ? undefined : parseExactly(data) });
    },
  };
}

/**
 * Makes a `bigint` of each integer that a number cannot hold.
 * @param {string} json
 */
function parseExactly(json) {
  if (!LONG_INTEGER.test(json)) return JSON.parse(json);
  return JSON.parse(json, (_, value, /** @type {{ source?: string }} */ { source = "" } = {}) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value,
  );
}

/**
 * Accepts a `bigint`, so that an id in one tool's result can be passed to the next.
 * @param {unknown} value
 * @returns {string | undefined}
 */
function stringifyExactly(value) {
  try {
    return JSON.stringify(value);
  } catch (error) {
    // Node 20 lacks this.
    const raw = Reflect.get(JSON, "rawJSON");
    if (!raw) throw error;
    return JSON.stringify(value, (_, part) => (typeof part === "bigint" ? raw(String(part)) : part));
  }
}
