// The engine has no Unicode property data, so `\p{L}` is a syntax error there, and one such pattern
// stops a whole package from loading. The build lists the properties that the bundle names, and
// turns the literals that use them into calls of `RegExp`, which this module wraps.

/** @typedef {Record<string, string | undefined>} Ranges A class's contents, by escape: `p{L}` or `P{L}`. */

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

    const nests = String(flags).includes("v");
    const key = `${nests} ${source}`;
    if (!expansions.has(key)) expansions.set(key, expand(source, nests, ranges));
    // Packages build patterns from each other's source, and a schema shows its own to a model.
    return Object.defineProperty(create([expansions.get(key), flags]), "source", { value: source });
  }

  return new Proxy(Native, {
    apply: (target, _this, args) => compile(args, (final) => Reflect.apply(target, undefined, final)),
    construct: (target, args, derived) => compile(args, (final) => Reflect.construct(target, final, derived)),
  });
}

/**
 * @param {string} source
 * @param {boolean} nests Under the `v` flag a class can hold another.
 * @param {Ranges} ranges
 */
function expand(source, nests, ranges) {
  let inClass = false;
  return source.replace(/\\([pP]\{[\w=]+\})|\\[^]|[[\]]/g, (token, escape) => {
    if (token === "[" || token === "]") inClass = token === "[";
    const contents = escape && ranges[escape];
    if (contents === undefined) return token;
    return inClass && !nests ? contents : `[${contents}]`;
  });
}
