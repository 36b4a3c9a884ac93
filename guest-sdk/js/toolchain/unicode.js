// Build-time support for `\p{...}` in regular expressions. The run-time part is `src/engine/regexp.js`.

const LAST_CODE_POINT = 0x10ffff;

/**
 * Turns each regex literal that uses a Unicode property into a call of `RegExp`, and embeds the code
 * point ranges of every property in the bundle. Line numbers do not change, so the source map stays valid.
 *
 * @param {string} code
 * @param {typeof import("acorn")} acorn Finds the literals. esbuild can rewrite them too, but misses `[\p{L}]`.
 */
export function supportUnicodeProperties(code, acorn) {
  const ranges = unicodeRanges(code);
  if (Object.keys(ranges).length === 0) return code;

  let rewritten = `globalThis.__toolcribUnicodeRanges = ${JSON.stringify(ranges)}; `;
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
 * Computes the ranges of each property that `code` mentions, by testing every code point with Node's `RegExp`.
 *
 * @param {string} code
 * @returns {Record<string, string>} Character class contents, keyed by `p{L}`, `P{L}` and so on.
 */
function unicodeRanges(code) {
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
    ranges[`p{${name}}`] = inside;
    ranges[`P{${name}}`] = outside;
  }
  return ranges;
}
