// Holds the code and data that the build chose, each piece compressed on its own. A piece is unpacked
// when it is first used, so the locales that a call does not use cost it nothing.

// @ts-expect-error The build installs this package, from `toolchain/intl/package.json`.
import { inflateSync } from "fflate";

/** @type {Record<string, string | undefined>} Deflated text, in base 64. */
let packs = {};
/** @type {Map<string, unknown>} */
const unpacked = new Map();

/** @param {typeof packs} chosen */
export function setPacks(chosen) {
  packs = chosen;
}

/** @param {string} name */
export const hasPack = (name) => Object.hasOwn(packs, name);

/**
 * @template T
 * @param {string} name
 * @param {(text: string) => T} parse Runs only the first time.
 * @returns {T}
 */
export function unpack(name, parse = JSON.parse) {
  if (!unpacked.has(name)) {
    if (!hasPack(name))
      throw new RangeError(`the build left "${name}" out of this plugin's Intl, as it saw no use of it`);
    const bytes = inflateSync(Reflect.get(Uint8Array, "fromBase64")(packs[name]));
    unpacked.set(name, parse(new TextDecoder().decode(bytes)));
  }
  return /** @type {T} */ (unpacked.get(name));
}

/** FormatJS's modules see this in place of the real `Intl`. Their locales are canonical already. */
export const innerIntl = {
  getCanonicalLocales: (/** @type {string | string[]} */ locales) => [locales ?? []].flat(),
  [Symbol.for("@formatjs/intlHostDefaultLocale")]: "en",
};

/**
 * Finds the plural rules for a number's locale. FormatJS's own function needs `Intl.Locale`, which is large.
 *
 * @type {(requested: string[], available: string[]) => string}
 */
function matchLanguage([tag = ""], available) {
  const language = tag.replace(/-.*/, "");
  return available.includes(language) ? language : "und";
}

/**
 * Returns the exports of a FormatJS package.
 *
 * @param {string} name
 * @returns {ReturnType<typeof JSON.parse>} They have no types here.
 */
export function library(name) {
  return unpack(name, (code) => {
    const module = { exports: {} };
    const realm = Object.create(globalThis, { Intl: { value: innerIntl } });
    new Function("module", "require", "globalThis", "Intl", code)(module, library, realm, innerIntl);
    return name === "@formatjs/intl-localematcher" ? { ...module.exports, match: matchLanguage } : module.exports;
  });
}
