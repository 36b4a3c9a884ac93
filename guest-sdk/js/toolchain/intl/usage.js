// Finds which parts of `Intl` a bundle uses, and with which locales. It searches the text, because parsing
// would slow every build. A use that it misses throws in the plugin, and never gives a wrong answer.

export const SERVICES = /** @type {const} */ ([
  "Collator",
  "DateTimeFormat",
  "DisplayNames",
  "ListFormat",
  "Locale",
  "NumberFormat",
  "PluralRules",
  "RelativeTimeFormat",
  "Segmenter",
]);

/** @type {Record<string, string[] | undefined>} */
const SERVICES_OF_METHOD = {
  localeCompare: ["Collator"],
  toLocaleDateString: ["DateTimeFormat"],
  toLocaleString: ["DateTimeFormat", "NumberFormat"],
  toLocaleTimeString: ["DateTimeFormat"],
};

const MENTION = new RegExp(`\\b(?:${[...SERVICES, ...Object.keys(SERVICES_OF_METHOD)].join("|")})\\b`, "g");
/** The start of a locale argument that is missing, empty or one literal tag. */
const FIXED_LOCALE = /^\s*(?:\)|(?:void 0|\[\]|["'`]([\w-]+)["'`])\s*[,)])/;
/** The number of characters after a mention in which its locale is looked for. */
const MAX_LOOKAHEAD = 500;

/** @typedef {{ tags: Set<string>, takesAny: boolean }} Use `takesAny` is set if some locale is not a literal. */

/**
 * @param {string} code
 * @returns {{ isNamed: boolean, uses: Map<string, Use> }} Whether `Intl` itself is named, and each service's use.
 */
export function findUsage(code) {
  const isNamed = /\bIntl\b/.test(code);
  /** @type {Map<string, Use>} */
  const uses = new Map();
  for (const { 0: name, index } of code.matchAll(MENTION)) {
    const after = code.slice(index + name.length, index + MAX_LOOKAHEAD);
    const args = /^(?:\?\.)?\(([^]*)/.exec(after)?.[1];
    // Many packages list or assign this name, which every object has, and never call it.
    if (name === "toLocaleString" && args === undefined && !/^\.(call|apply|bind)\b/.test(after)) continue;
    const fixed = args !== undefined && FIXED_LOCALE.exec(name === "localeCompare" ? afterFirstArgument(args) : args);
    for (const service of SERVICES_OF_METHOD[name] ?? (isNamed ? [name] : [])) {
      const use = uses.get(service) ?? { tags: new Set(), takesAny: false };
      if (!fixed) use.takesAny = true;
      else if (fixed[1]) use.tags.add(fixed[1]);
      uses.set(service, use);
    }
  }
  return { isNamed, uses };
}

/** @param {string} args The text after a call's opening parenthesis. */
function afterFirstArgument(args) {
  if (/^\s*\.\.\./.test(args)) return "";
  let depth = 0;
  for (const { 0: token, index } of args.matchAll(/"(?:\\.|[^"\\])*"|[()[\]{},]/g)) {
    if (depth === 0 && token === ",") return args.slice(index + 1);
    if ("([{".includes(token)) depth++;
    if (")]}".includes(token) && depth-- === 0) return ")";
  }
  return "";
}
