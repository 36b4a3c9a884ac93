// Describes a script's failure by the script's own lines.

import { FILE } from "./compile.js";
import { format, heading } from "./printing.js";

const MAX_LINES = 10;
const MAX_LINE_LENGTH = 200;
const MAX_CAUSES = 3;
const MAX_HEADING_LENGTH = 10_000;
const FRAME = new RegExp(`@${FILE}:(\\d+):(\\d+)`, "g");

/** For an error that arose while the script was waiting, one that has the script's stack. @type {WeakMap<object, Error>} */
export const origins = new WeakMap();

/** @typedef {{ line: number, column: number }} Place The column counts from 0. */

/**
 * @param {unknown} thrown
 * @param {string} source
 * @param {number} [thrownAt]
 */
export function describeFailure(thrown, source, thrownAt) {
  if (!(thrown instanceof Error)) {
    const places = thrownAt === undefined ? [] : [{ line: thrownAt, column: 0 }];
    return `Uncaught ${shorten(format(thrown))}${quote(source, places)}`;
  }
  const frames = [...`${origins.get(thrown)?.stack ?? thrown.stack}`.matchAll(FRAME)];
  const places = frames.map(([, line, column]) => ({ line: Number(line), column: Number(column) - 1 }));
  let text = shorten(heading(thrown)) + quote(source, places);
  const causes = thrown instanceof AggregateError ? thrown.errors : [thrown.cause];
  for (const cause of causes.slice(0, MAX_CAUSES)) {
    if (cause instanceof Error && !thrown.message.includes(cause.message))
      text += `\nCaused by ${shorten(heading(cause))}`;
  }
  return text;
}

/**
 * @param {Error & { loc?: Place, lineNumber?: number }} error Acorn's has `loc`, and the engine's has `lineNumber`.
 * @param {string} source
 */
export function describeSyntaxError({ name, message, loc, lineNumber = 1 }, source) {
  const reason = loc ? message.replace(/\(\d+:\d+\)$/, `at column ${loc.column + 1}`) : message;
  return `${name}: ${reason}${quote(source, [loc ?? { line: lineNumber, column: 0 }])}`;
}

/**
 * @param {string} source
 * @param {Place[]} places The innermost first.
 */
function quote(source, places) {
  const lines = source.split(/\r\n|[\n\r\u2028\u2029]/);
  // A recursion names the same lines many times.
  const distinct = places.filter(({ line }, index) => places.findIndex((other) => other.line === line) === index);
  const quoted = distinct.slice(0, MAX_LINES).map(({ line, column }) => {
    const text = lines[line - 1] ?? "";
    const start = Math.max(0, Math.min(column - MAX_LINE_LENGTH / 2, text.length - MAX_LINE_LENGTH));
    const end = start + MAX_LINE_LENGTH;
    return `\n  line ${line}: ${start > 0 ? "…" : ""}${text.slice(start, end).trim()}${end < text.length ? "…" : ""}`;
  });
  return quoted.join("");
}

/** @param {string} text */
const shorten = (text) => (text.length > MAX_HEADING_LENGTH ? `${text.slice(0, MAX_HEADING_LENGTH)}…` : text);
