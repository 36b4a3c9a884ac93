// The services that FormatJS implements. This gives it each locale's data when that is first needed.

import { chooseLocale, getCanonicalLocales, resolvedTag, unsupported } from "./locales.js";
import { library, unpack } from "./packs.js";

/** @typedef {Record<string, unknown>} Options */

/** Scripts without spaces between words: Thai, Lao, Myanmar, Khmer, kana and Han. */
const NEEDS_DICTIONARY = /[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]/;

/** @param {string} name */
export function implementation(name) {
  const exports = library(`@formatjs/intl-${name.toLowerCase()}`);
  return exports[name] ?? exports.default;
}

/**
 * @param {string} name
 * @param {unknown} locales
 * @param {Options} options
 */
export function createService(name, locales, options) {
  const choice = chooseLocale(name, locales);
  if (options.style === "percent" && options.notation === "compact") throw unsupported("compact percentages");
  const Service = implementation(name);
  const data = unpack(`${name}/${choice.data}`, (text) => {
    // Plural rules are functions.
    const parsed = name === "PluralRules" ? new Function(`return ${text}`)() : JSON.parse(text);
    Service.__addLocaleData({ locale: choice.data, data: parsed });
    return parsed;
  });
  // These are most of a locale's data for numbers, so they are packed apart.
  const table = name === "NumberFormat" && { currency: "currencies", unit: "units" }[`${options.style}`];
  if (table) unpack(`${table}/${choice.data}`, (text) => Object.assign(data[table], JSON.parse(text)));

  const { nu } = choice.keywords;
  const settings = Object.create(options, { localeMatcher: { value: "lookup" } });
  const service = new Service(nu ? `${choice.data}-u-nu-${nu}` : choice.data, settings);
  return withLocale(service, (resolved) => resolvedTag(choice, { nu: resolved.numberingSystem }));
}

/**
 * Segmenting needs no locale's data, so it takes any locale.
 *
 * @param {unknown} locales
 * @param {Options} options
 */
export function createSegmenter(locales, options) {
  const [tag = "en-US"] = getCanonicalLocales(locales);
  // FormatJS misses the end of a sentence after a capital letter.
  if (options.granularity === "sentence") throw unsupported("finding sentences");
  const segmenter = new (implementation("Segmenter"))("en", { granularity: options.granularity });
  const segment = segmenter.segment.bind(segmenter);
  segmenter.segment = (/** @type {string} */ text) => {
    if (options.granularity === "word" && NEEDS_DICTIONARY.test(text)) {
      throw unsupported("finding the words of Chinese, Japanese, Thai, Lao, Khmer or Burmese");
    }
    return segment(text);
  };
  return withLocale(segmenter, () => tag);
}

/**
 * @param {{ resolvedOptions(): Options }} service
 * @param {(resolved: Options) => string} tagFor
 */
function withLocale(service, tagFor) {
  const resolve = service.resolvedOptions.bind(service);
  service.resolvedOptions = () => ({ ...resolve(), locale: tagFor(resolve()) });
  return service;
}
