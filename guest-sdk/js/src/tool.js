// `tool()`, which wraps an author's function and records its options.

import { NO_CONTEXT } from "./context.js";
import { withParsedArguments } from "./schema.js";

/** @import { ToolOptions } from "../types/index.js" */
/** @import { Run } from "./schema.js" */
/** @typedef {{ options: ToolOptions, run: Run, position: number }} ToolRecord `position` is the order of creation. */

/** @type {WeakMap<object, ToolRecord>} */
const records = new WeakMap();
let nextPosition = 0;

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
  records.set(callable, { options, run, position: nextPosition++ });
  return callable;
}

/**
 * Returns the record of a function that `tool()` returned, and `undefined` for any other value.
 * @param {unknown} value
 */
export function recordOf(value) {
  return typeof value === "function" ? records.get(value) : undefined;
}
