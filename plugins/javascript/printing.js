// The script's `console`, and the text that it has printed.

import { formatWithOptions } from "node:util";

const MAX_BYTES = 4 << 20;
/** Node's defaults would hide what a script prints in order to read it. */
const OPTIONS = { depth: 20, maxArrayLength: Infinity, maxStringLength: Infinity, breakLength: 120 };

let text = "";
let dropped = 0;

/** @param {string} more */
export function write(more) {
  // A character takes at least one byte, so this bounds the memory. `printed` makes the exact cut.
  const room = MAX_BYTES - text.length;
  text += more.length > room ? more.slice(0, room) : more;
  if (more.length > room) dropped += more.length - room;
}

export function printed() {
  let kept = text;
  if (kept.length * 3 > MAX_BYTES)
    kept = kept.slice(0, new TextEncoder().encodeInto(kept, new Uint8Array(MAX_BYTES)).read);
  const missing = dropped + text.length - kept.length;
  if (missing > 0) return `${kept}\n[Printed text is limited to 4 MiB: ${missing} more characters were dropped.]`;
  return kept.endsWith("\n") ? kept.slice(0, -1) : kept;
}

// An error is shown without its stack, which is mostly the runner's.
Object.defineProperty(Error.prototype, Symbol.for("nodejs.util.inspect.custom"), {
  /** @this {Error} */
  value() {
    return heading(this);
  },
  writable: true,
  configurable: true,
});

/**
 * Formats values as `console.log` does.
 * @param {unknown[]} values
 */
export function format(...values) {
  const isPlain = values.every(
    (value) => typeof value === "string" || typeof value === "boolean" || typeof value === "number",
  );
  const hasPlaceholders = values.length > 1 && typeof values[0] === "string" && values[0].includes("%");
  return isPlain && !hasPlaceholders ? values.join(" ") : formatWithOptions(OPTIONS, ...values);
}

/** @param {Error} error */
export function heading(error) {
  const kind = error.name === "ToolError" && "kind" in error ? ` (${error.kind})` : "";
  const name = error.name === "Error" ? error.constructor.name || error.name : error.name;
  return error.message ? `${name}${kind}: ${error.message}` : `${name}${kind}`;
}

/** @param {unknown[]} values */
const log = (...values) => write(`${format(...values)}\n`);
/** @param {unknown} value */
const logFirst = (value) => log(value);
/** @param {unknown[]} labels */
const group = (...labels) => void (labels.length > 0 && log(...labels));

/** @type {Map<string, number>} */
const counts = new Map();
/** @type {Map<string, number>} */
const starts = new Map();
const logTime = (label = "default") =>
  log(`${label}: ${(performance.now() - (starts.get(label) ?? NaN)).toFixed(3)}ms`);

export const scriptConsole = {
  ...{ log, info: log, debug: log, warn: log, error: log, trace: log, dir: logFirst, table: logFirst },
  ...{ group, groupCollapsed: group, groupEnd() {}, clear() {}, timeLog: logTime, timeEnd: logTime },
  time: (label = "default") => void starts.set(label, performance.now()),
  count: (label = "default") => log(`${label}: ${counts.set(label, (counts.get(label) ?? 0) + 1).get(label)}`),
  countReset: (label = "default") => void counts.delete(label),
  /** @type {(holds: unknown, ...values: unknown[]) => void} */
  assert: (holds, ...values) =>
    void (holds || log(values.length > 0 ? "Assertion failed:" : "Assertion failed", ...values)),
};
