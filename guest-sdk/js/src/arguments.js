// Parses a call's arguments. The host passes integers of up to 64 bits, and a JavaScript number holds 53.

import { ToolError } from "./output.js";

/**
 * @param {string} json
 * @returns {ReturnType<typeof JSON.parse>} Each tool has its own type for them.
 * @throws {ToolError} If an integer would be rounded.
 */
export function parseArguments(json) {
  const parsed = JSON.parse(json);
  // Searching the text is slow, and few calls have so large a number.
  if (hasUnsafeNumber(parsed)) {
    for (const [token] of json.matchAll(/"[^"\\]*(?:\\.[^"\\]*)*"|[-+.\de]+/g)) {
      if (/^-?\d+$/.test(token) && String(Number(token)) !== token) {
        throw new ToolError("invalid arguments: an integer beyond 9007199254740991 cannot be passed exactly");
      }
    }
  }
  return parsed;
}

/**
 * @param {unknown} value
 * @returns {boolean}
 */
function hasUnsafeNumber(value) {
  if (typeof value === "number") return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return typeof value === "object" && value !== null && Object.values(value).some(hasUnsafeNumber);
}
