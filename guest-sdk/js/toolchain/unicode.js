// Build-time support for `\p{...}` in regular expressions. The run-time part is `src/engine/regexp.js`.

import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const LAST_CODE_POINT = 0x10ffff;
/** `\p{` with a backslash that is not itself escaped. In a string it would be, so this may be a regex literal. */
const UNESCAPED_PROPERTY = /(?<!\\)(?:\\\\)*\\[pP]\{/;

/**
 * Turns each regex literal that uses a Unicode property into a call of `RegExp`, and embeds the code
 * point ranges of every property in the bundle. Line numbers do not change, so the source map stays valid.
 *
 * @param {string[]} parts The bundle, cut between its modules.
 * @param {typeof import("acorn")} acorn Finds the literals. esbuild can rewrite them too, but misses `[\p{L}]`.
 * @param {string} cache A folder in which to keep the ranges, since each takes long to compute.
 */
export function supportUnicodeProperties(parts, acorn, cache) {
  const ranges = unicodeRanges(parts.join(""), cache);
  if (Object.keys(ranges).length === 0) return parts.join("");
  // Parsing the whole bundle would take a third of a build's time.
  const rewritten = parts.map((part) => (UNESCAPED_PROPERTY.test(part) ? rewriteLiterals(part, acorn) : part));
  return `globalThis.__toolcribUnicodeRanges = ${JSON.stringify(ranges)}; ${rewritten.join("")}`;
}

/**
 * @param {string} code
 * @param {typeof import("acorn")} acorn
 */
function rewriteLiterals(code, acorn) {
  let rewritten = "";
  let copied = 0;
  acorn.parse(code, {
    ecmaVersion: "latest",
    sourceType: "module",
    onToken({ type, start, end }) {
      const literal = type === acorn.tokTypes.regexp && /^\/(.*\\[pP]\{.*)\/(\w*[uv]\w*)$/.exec(code.slice(start, end));
      if (!literal) return;
      rewritten += `${code.slice(copied, start)}globalThis.RegExp(${JSON.stringify(literal[1])}, "${literal[2]}")`;
      copied = end;
    },
  });
  return rewritten + code.slice(copied);
}

/**
 * Returns the ranges of each property that `code` mentions.
 *
 * @param {string} code
 * @param {string} cache
 * @returns {Record<string, string>} Character class contents, keyed by `p{L}`, `P{L}` and so on.
 */
function unicodeRanges(code, cache) {
  const names = new Set(Array.from(code.matchAll(/\\[pP]\{([\w=]+)\}/g), ([, name]) => name));
  /** @type {Record<string, string>} */
  const ranges = {};
  for (const name of names) {
    let property;
    try {
      property = new RegExp(`\\p{${name}}`, "u");
    } catch {
      continue; // Text that only looks like a property.
    }
    const file = join(cache, `unicode-${process.versions.unicode}-${name}.json`);
    if (!existsSync(file)) {
      // Written under a temporary name and then renamed, so that another build never reads a partial file.
      writeFileSync(`${file}.${process.pid}`, JSON.stringify(insideAndOutside(property)));
      renameSync(`${file}.${process.pid}`, file);
    }
    [ranges[`p{${name}}`], ranges[`P{${name}}`]] = JSON.parse(readFileSync(file, "utf8"));
  }
  return ranges;
}

/**
 * Tests every code point, and returns the ranges of those that match and of those that do not.
 * @param {RegExp} property
 */
function insideAndOutside(property) {
  let inside = "";
  let outside = "";
  let runStart = 0;
  let runMatches = property.test("\0");
  for (let point = 1; point <= LAST_CODE_POINT + 1; point++) {
    if (point <= LAST_CODE_POINT && property.test(String.fromCodePoint(point)) === runMatches) continue;
    // Even one code point is written as a range, so that a hyphen after `\p{...}` stays a literal hyphen.
    const range = `\\u{${runStart.toString(16)}}-\\u{${(point - 1).toString(16)}}`;
    if (runMatches) inside += range;
    else outside += range;
    runStart = point;
    runMatches = !runMatches;
  }
  return [inside, outside];
}
