// Chooses a locale as Node would, and throws if the plugin lacks that one, so that no other takes its place.

import { hasPack, library } from "./packs.js";

/**
 * @typedef {object} Choice
 * @property {string} tag
 * @property {string} data The name of the locale's data.
 * @property {Record<string, string | undefined>} keywords Those of the requested tag's `-u-` extension.
 */

const DEFAULT = "en-US";

/** Every tag that Node knows, with the name of its data: " de=de de-DE=de ". One string is cheap to carry. */
let known = "";

/** @param {string} tags */
export function setKnownLocales(tags) {
  known = tags;
}

/** @param {string} tag Returns "" if it is not known. */
function dataName(tag) {
  const at = /^[\w-]+$/.test(tag) ? known.indexOf(` ${tag}=`) : -1;
  return at < 0 ? "" : known.slice(at + tag.length + 2, known.indexOf(" ", at + 1));
}

/**
 * @param {unknown} [requested]
 * @returns {string[]}
 */
export function getCanonicalLocales(requested = []) {
  if (requested === null) throw new TypeError("Incorrect locale information provided");
  const isOne = typeof requested === "string" || Object(requested)[Symbol.toStringTag] === "Intl.Locale";
  const tags = Array.from(isOne ? [requested] : Object(requested), (tag) => {
    if (typeof tag !== "string" && Object(tag) !== tag) throw new TypeError("Incorrect locale information provided");
    // The general algorithm has large tables, which the usual tags do not need.
    if (dataName(`${tag}`.replace(/-u-(nu-latn|ca-gregory|hc-h\d\d)$/, ""))) return `${tag}`;
    return library("@formatjs/intl-getcanonicallocales").getCanonicalLocales(`${tag}`)[0];
  });
  return [...new Set(tags)];
}

/** @param {string} tag */
function longestKnownPrefix(tag) {
  while (tag && !dataName(tag)) tag = tag.slice(0, Math.max(0, tag.lastIndexOf("-")));
  return tag;
}

/**
 * @param {string} service
 * @param {unknown} requested
 */
export const supportedLocales = (service, requested) =>
  getCanonicalLocales(requested).filter(
    (tag) => service === "Segmenter" || hasPack(`${service}/${dataName(longestKnownPrefix(tag))}`),
  );

/**
 * @param {string} service
 * @param {unknown} requested
 * @returns {Choice}
 */
export function chooseLocale(service, requested) {
  const wanted = getCanonicalLocales(requested).find(longestKnownPrefix) ?? DEFAULT;
  const tag = longestKnownPrefix(wanted);
  const data = dataName(tag);
  if (!hasPack(`${service}/en`)) {
    throw new RangeError(`the build left out Intl.${service}, as it saw no use of it: name it in full in the code`);
  }
  if (!hasPack(`${service}/${data}`)) {
    const cure = `add "toolcrib": {"locales": ["${tag}"]} to its package.json`;
    throw new RangeError(`the locale "${tag}" is not in this plugin: ${cure}`);
  }
  const extension = /-u((?:-\w{2,})+)/.exec(wanted.replace(/-x-.*/, ""))?.[1] ?? "";
  const pairs = Array.from(extension.matchAll(/-(\w\w)\b((?:-\w{3,})*)/g), ([, key, value]) => [key, value?.slice(1)]);
  return { tag, data, keywords: Object.fromEntries(pairs) };
}

/**
 * Returns the tag for `resolvedOptions`, which keeps the requested keywords that took effect.
 *
 * @param {Choice} choice
 * @param {Record<string, unknown>} effective The value in effect for each key, in the keys' alphabetical order.
 */
export function resolvedTag({ tag, keywords }, effective) {
  const kept = Object.keys(effective).filter(
    (key) => key in keywords && (keywords[key] || "true") === `${effective[key]}`,
  );
  return [tag, kept.length > 0 && "u", ...kept.flatMap((key) => [key, keywords[key]])].filter(Boolean).join("-");
}

/**
 * Reads an option that is one of a few strings.
 *
 * @param {Record<string, unknown>} options
 * @param {string} name
 * @param {string[]} allowed
 */
export function option(options, name, allowed) {
  const value = options[name];
  if (value === undefined) return undefined;
  if (!allowed.includes(`${value}`)) throw new RangeError(`Value ${value} out of range for the option ${name}`);
  return `${value}`;
}

/** @param {string} what */
export const unsupported = (what) => new RangeError(`a plugin's Intl does not support ${what}`);
