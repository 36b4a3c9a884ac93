// The engine has no Unicode property data, so `\p{L}` is a syntax error there, and one such pattern
// stops a whole package from loading. So the build embeds the code point ranges of each property that
// the bundle uses, and turns the regex literals that use them into calls of `RegExp`. This module
// wraps `RegExp` to replace each property with its ranges.

/** @typedef {Record<string, string | undefined>} Ranges Character class contents, keyed by `p{L}`, `P{L}` and so on. */

/**
 * @param {RegExpConstructor} Native
 * @param {Ranges} ranges
 * @returns {RegExpConstructor}
 */
export function withUnicodeProperties(Native, ranges) {
  /** @type {Map<string, string>} */
  const expansions = new Map();

  /**
   * @param {unknown[]} args
   * @param {(args: unknown[]) => RegExp} create
   */
  function compile(args, create) {
    const [pattern, flags = pattern instanceof Native ? pattern.flags : ""] = args;
    const source = pattern instanceof Native ? pattern.source : pattern;
    if (typeof source !== "string" || !/\\p\{/i.test(source) || !/[uv]/.test(String(flags))) return create(args);

    const canNest = String(flags).includes("v");
    const key = `${canNest} ${source}`;
    if (!expansions.has(key)) expansions.set(key, expand(source, canNest, ranges));
    // Keep the original `source`: packages build new patterns from it, and schemas show it to a model.
    return Object.defineProperty(create([expansions.get(key), flags]), "source", { value: source });
  }

  return new Proxy(Native, {
    apply: (target, _this, args) => compile(args, (final) => Reflect.apply(target, undefined, final)),
    construct: (target, args, derived) => compile(args, (final) => Reflect.construct(target, final, derived)),
  });
}

/**
 * @param {string} source
 * @param {boolean} canNest Whether character classes can be nested, as they can under the `v` flag.
 * @param {Ranges} ranges
 */
function expand(source, canNest, ranges) {
  let inClass = false;
  return source.replace(/\\([pP]\{[\w=]+\})|\\[^]|[[\]]/g, (token, escape) => {
    if (token === "[" || token === "]") inClass = token === "[";
    const contents = escape && ranges[escape];
    if (contents === undefined) return token;
    return inClass && !canNest ? contents : `[${contents}]`;
  });
}
