// `tool()`, which wraps an author's function and records its options.

import { NO_CONTEXT } from "./context.js";
import { withParsedArguments } from "./schema.js";

/** @import { ToolOptions } from "../types/index.js" */
/** @import { Run } from "./schema.js" */
/** @typedef {{ options: ToolOptions, run: Run, position: number }} ToolRecord `position` is the order of creation. */

/** Registered globally, because toolcrib-host has its own copy of this file, and accepts the tools of both. */
const RECORD = Symbol.for("toolcrib.tool");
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
  return Object.defineProperty(callable, RECORD, { value: { options, run, position: nextPosition++ } });
}

/**
 * Returns the record of a function that `tool()` returned, and `undefined` for any other value.
 * @param {unknown} value
 * @returns {ToolRecord | undefined}
 */
export function recordOf(value) {
  return typeof value === "function" ? Reflect.get(value, RECORD) : undefined;
}
