// A top level may fail for want of a variable, as in `if (!process.env.KEY) throw ...`. The build still
// needs the tools' definitions, so it tries again with made-up values, which no call ever sees.

import { messageOf } from "../output.js";

/** @import { Trace } from "./trace.js" */

/** The maximum number of times that a build runs the top level. */
export const MAX_ATTEMPTS = 24;

export const PLACEHOLDER_HOST = "toolcrib-placeholder.invalid";

/** Tried in turn. The first passes for a URL or a long key, and the second for a number or for JSON. */
const VALUES = [`https://${PLACEHOLDER_HOST}/`, "1"];

/**
 * Returns the placeholders for the next attempt, or `undefined` if there is nothing more to try.
 *
 * @param {Trace} trace The attempt that failed.
 * @param {unknown} error
 */
export function nextPlaceholders(trace, error) {
  const words = new Set(messageOf(error).split(/\W+/));
  const named = [...trace.variables].filter((name) => words.has(name));
  // Unless the error names a variable, the likeliest cause is the one that was read last.
  const latest = [...trace.projectVariables].reverse();
  const { placeholders } = trace;
  const name =
    named.find((name) => !placeholders.has(name)) ??
    named.find((name) => placeholders.get(name) === VALUES[0]) ??
    latest.find((name) => !placeholders.has(name)) ??
    latest.find((name) => placeholders.get(name) === VALUES[0]);
  if (name === undefined) return undefined;
  return new Map(placeholders).set(name, String(VALUES[placeholders.has(name) ? 1 : 0]));
}
