// Reads FormatJS's locale data.

import { existsSync, readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";

/** @type {(packages: string, service: string) => string} */
const dataFolder = (packages, service) => join(packages, `@formatjs/intl-${service.toLowerCase()}/locale-data`);

/**
 * Maps each tag that Node knows to the name of its data: "de-DE" to "de", and "zh-TW" to "zh-Hant".
 *
 * @param {string} packages
 * @returns {Record<string, string>}
 */
export function dataNames(packages) {
  if (Intl.DateTimeFormat.supportedLocalesOf("de").length === 0) {
    throw new Error("this Node.js has only English in its Intl\n  help: use one from https://nodejs.org");
  }
  const files = readdirSync(dataFolder(packages, "NumberFormat")).filter((file) => file.endsWith(".js"));
  const names = files.map((file) => file.slice(0, -".js".length));
  const isKnown = (/** @type {string} */ tag) => new Intl.NumberFormat(tag).resolvedOptions().locale === tag;
  const entries = names.filter(isKnown).map((name) => [name, name]);
  // A language's main region has no file, and a tag may leave out the script that its region implies.
  const implied = entries.flatMap(([name = ""]) => {
    const { language, script, region } = new Intl.Locale(name).maximize();
    const tags = region ? [`${language}-${script}-${region}`, `${language}-${region}`] : [];
    return tags
      .filter((tag) => new Intl.Locale(tag).maximize().script === script && isKnown(tag))
      .map((tag) => [tag, name]);
  });
  return Object.fromEntries([...implied, ...entries]);
}

/**
 * Returns the packs of one service in one locale.
 *
 * @param {string} packages
 * @param {string} service
 * @param {string} name
 * @returns {Record<string, unknown>}
 */
export function localePacks(packages, service, name) {
  const path = (/** @type {string} */ tag) => join(dataFolder(packages, service), `${tag}.js`);
  // Plural rules are mostly for a whole language. One that has none has a single form, like the root locale.
  const file = [name, name.replace(/-.*/, ""), "und"].map(path).find(existsSync) ?? path(name);
  // The file passes its data to a function that registers it.
  const source = readFileSync(file, "utf8");
  const argument = source.slice(source.indexOf("})(") + "})(".length, source.lastIndexOf(")"));
  if (service === "PluralRules") return { [`${service}/${name}`]: `(${argument}).data` };
  const { data } = JSON.parse(argument);
  if (service === "DisplayNames") {
    // A region or a language that has no narrow name takes its short one, as in Node, and not its long one.
    const { region, language } = data.types;
    for (const names of [region, language.dialect, language.standard])
      names.narrow = { ...names.short, ...names.narrow };
  }
  if (service !== "NumberFormat") return { [`${service}/${name}`]: data };
  return {
    [`${service}/${name}`]: { ...data, currencies: {}, units: {} },
    [`currencies/${name}`]: data.currencies,
    [`units/${name}`]: data.units,
  };
}
