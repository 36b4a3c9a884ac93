// The script's `tools`, whose properties are async functions, and the error that they throw.

import { CallError } from "toolcrib";

import { passOn } from "./attachments.js";
import { NotJson, toJson } from "./json.js";
import { track } from "./pending.js";

/** @import { Tools } from "toolcrib" */

/** The engine looks for these on any object that is awaited, encoded or printed. */
const PROBED = ["then", "toJSON", "constructor", "toString", "valueOf", "inspect", "href"];

export class ToolError extends Error {
  /** @override */
  name = "ToolError";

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

/** Every call that has failed, in order. @type {ToolError[]} */
export const failures = [];

/** @param {() => Tools} host */
export function createTools(host) {
  /** @type {string[] | undefined} */
  let names;
  const list = () => (names ??= host().names());

  /** @type {(name: string, args: object) => Promise<unknown>} */
  async function call(name, args) {
    try {
      const { data, message = null, attachments } = await host().call(name, args);
      if (attachments) passOn(attachments);
      return data === undefined ? message : data;
    } catch (error) {
      if (!(error instanceof CallError)) throw error;
      failures.push(new ToolError(error.message, error));
      throw failures.at(-1);
    }
  }

  /** @param {string} name */
  const functionFor = (name) => (/** @type {unknown} */ given) => track("calls", call(name, argumentsOf(name, given)));

  /** @param {string | symbol} name */
  const has = (name) => typeof name === "string" && list().includes(name);
  return new Proxy(
    {},
    {
      // A name is not checked here, since the host's refusal has the nearest names.
      get: (inherited, name) =>
        typeof name === "symbol" || (PROBED.includes(name) && !has(name))
          ? Reflect.get(inherited, name)
          : functionFor(name),
      has: (_, name) => has(name),
      ownKeys: list,
      getOwnPropertyDescriptor: (_, name) =>
        has(name) ? { value: functionFor(String(name)), enumerable: true, configurable: true } : undefined,
    },
  );
}

/**
 * @param {string} name
 * @param {unknown} given
 */
function argumentsOf(name, given) {
  let args;
  try {
    args = toJson(given ?? {});
  } catch (error) {
    throw error instanceof NotJson ? error.explain(`${name}: arguments`) : error;
  }
  if (typeof args === "object" && args !== null && !Array.isArray(args)) return args;
  throw new TypeError(`${name} takes one object of named arguments: see describeTool(${JSON.stringify(name)})`);
}
