// The build's half of support for `\p{...}` in patterns. `src/engine/regexp.js` is the other.

const LAST_CODE_POINT = 0x10ffff;

/**
 * Turns each literal that names a property into a call of `RegExp`, and declares the characters of
 * every property in the bundle. Lines keep their numbers, so the source map holds.
 *
 * @param {string} code
 * @param {typeof import("acorn")} acorn esbuild can do the first part, but overlooks `[\p{L}]`.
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
 * The characters come from Node's own engine.
 *
 * @param {string} code
 * @returns {Record<string, string>} A class's contents by escape, such as `p{L}` and `P{L}`.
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
    let [inside, outside, start, wasIn] = ["", "", 0, property.test("\0")];
    for (let point = 1; point <= LAST_CODE_POINT + 1; point++) {
      if (point <= LAST_CODE_POINT && property.test(String.fromCodePoint(point)) === wasIn) continue;
      // Always a range, so that a hyphen after the escape stays a hyphen.
      const range = `\\u{${start.toString(16)}}-\\u{${(point - 1).toString(16)}}`;
      if (wasIn) inside += range;
      else outside += range;
      [start, wasIn] = [point, !wasIn];
    }
    ranges[`p{${name}}`] = inside;
    ranges[`P{${name}}`] = outside;
  }
  return ranges;
}
