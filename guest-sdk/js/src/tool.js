// `tool()`: a function, and what is known about it.

import { NO_CONTEXT } from "./context.js";
import { withParsedArguments } from "./schema.js";

/** @import { Context, ToolOptions } from "../types/index.js" */
/** @typedef {(args: unknown, context: Context) => unknown} Run */
/** @typedef {{ options: ToolOptions, run: Run, position: number }} Made */

/** @type {WeakMap<object, Made>} */
const made = new WeakMap();
let count = 0;

/**
 * @param {ToolOptions} options
 * @param {Run} body
 */
export function tool(options, body) {
  if (typeof options !== "object" || options === null || typeof body !== "function") {
    throw new TypeError("tool() takes options and a function: tool({ description, input }, (args) => ...)");
  }
  const run = withParsedArguments(options.input, body);
  const callable = (args = {}, context = NO_CONTEXT) => run(args, context);
  made.set(callable, { options, run, position: count++ });
  return callable;
}

/**
 * What `tool()` made `value` from, if it did.
 * @param {unknown} value
 */
export function inspect(value) {
  return typeof value === "function" ? made.get(value) : undefined;
}
