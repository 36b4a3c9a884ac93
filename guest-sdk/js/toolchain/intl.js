// Gives a bundle the parts of `Intl` that it uses, since the engine has none. The run-time part is `src/intl`.
//
// FormatJS implements most services. Dates, time zones, collation and `normalize` run on tables that are
// recorded from Node's own `Intl`: FormatJS has no collator, and its dates are slow and often differ from Node's.

import { readFileSync } from "node:fs";
import { join } from "node:path";

import { findUsage } from "./intl/usage.js";

/** @import { Store } from "./intl/store.js" */

/** What a service gets if the bundle passes it a locale that is not a literal. Each stands for its main region too. */
export const COMMON_LOCALES = `
  ar cs da de de-AT de-CH el en en-AU en-CA en-GB en-IE en-IN en-NZ en-SG en-ZA es es-419 es-MX es-US fi fr fr-BE
  fr-CA fr-CH he hi hu id it ja ko nb nl nl-BE no pl pt pt-PT ro ru sv th tr uk vi zh zh-HK zh-TW`
  .trim()
  .split(/\s+/);

/** @type {Record<string, ((tag: string) => string) | undefined>} Code that unpacks what a service needs for a locale. */
const WARM_UPS = {
  Collator: (tag) => `"a".localeCompare("b", "${tag}");`,
  DateTimeFormat: (tag) => `new Date(0).toLocaleTimeString("${tag}", { timeZoneName: "short" });`,
  NumberFormat: (tag) => `(1).toLocaleString("${tag}", { style: "currency", currency: "USD" });`,
};

/**
 * Returns the source of a module that runs once, at build time, before the bundle.
 *
 * @param {{ code: string, project: string, tools: string }} build The bundle's code, the project's folder,
 *   and the folder where the toolchain's packages are installed.
 * @returns {Promise<string>}
 */
export async function intlPrelude({ code, project, tools }) {
  const usage = findUsage(code);
  const hasIntl = usage.isNamed || usage.uses.size > 0;
  const normalizes = /\bnormalize\b/.test(code) || usage.uses.has("Collator");
  const mapsCase = /\btoLocale(Lower|Upper)Case\b/.test(code);
  if (!hasIntl && !normalizes && !mapsCase && !code.includes("toLocaleString")) return "";

  const store = new (await import("./intl/store.js")).Store(tools);
  const tables = async () =>
    asciiLiteral(JSON.stringify((await import("./intl/normalization.js")).normalizationTables()));
  return [
    await store.text("text", () => store.bundle("text.js", { globalName: "text" })),
    "text.installCaseMappings();",
    normalizes ? `text.installNormalize(${await store.text("normalization", tables)});` : "",
    hasIntl ? await intlSource(store, usage, configuredLocales(project)) : "text.refuseToLocaleString();",
  ].join("\n");
}

/** @param {string} text */
const asciiLiteral = (text) =>
  JSON.stringify(text).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/**
 * @param {Store} store
 * @param {ReturnType<typeof findUsage>} usage
 * @param {string[]} configured
 */
async function intlSource(store, { isNamed, uses }, configured) {
  const [{ Packs }, { dataNames }] = await Promise.all([import("./intl/packs.js"), import("./intl/formatjs.js")]);
  /** @type {Record<string, string>} */
  const names = JSON.parse(await store.text("names", () => JSON.stringify(dataNames(store.packages()))));
  const unknown = configured.find((tag) => !dataName(names, tag));
  if (unknown !== undefined)
    throw new Error(`package.json has "${unknown}" in toolcrib.locales, which is not a known locale`);

  const packs = new Packs(store);
  const literals = [...uses.values()].flatMap(({ tags }) => [...tags]);
  let warmUps = "";
  for (const [service, { tags, takesAny }] of uses) {
    const wanted = ["en", ...tags, ...configured, ...(takesAny ? COMMON_LOCALES : [])];
    await packs.addService(service, [...new Set(wanted.flatMap((tag) => dataName(names, tag) ?? []))]);
    // Done now, this is part of the snapshot and costs a call nothing. What it throws, the real use throws again.
    for (const tag of new Set(["en-US", ...tags])) warmUps += `try { ${WARM_UPS[service]?.(tag) ?? ""} } catch {}\n`;
  }
  if (isNamed) await packs.addValues();
  if (isNamed || [...uses.values()].some(({ takesAny }) => takesAny) || literals.some((tag) => !names[tag])) {
    await packs.addLibrary("@formatjs/intl-getcanonicallocales");
  }

  const runtime = await store.text("runtime", () =>
    store.bundle("index.js", { globalName: "intl", nodePaths: [store.packages()] }),
  );
  const known = ` ${Object.entries(names)
    .map(([tag, name]) => `${tag}=${name}`)
    .join(" ")} `;
  return `${runtime}\nintl.installIntl(${packs.source}, ${JSON.stringify(known)}, ${isNamed});\n${warmUps}`;
}

/**
 * @param {Record<string, string>} names
 * @param {string} tag
 * @returns {string | undefined} The name of the data that Node would use, if the tag is valid and it has any.
 */
function dataName(names, tag) {
  if (Object.hasOwn(names, tag)) return names[tag];
  try {
    const [known] = Intl.NumberFormat.supportedLocalesOf(tag);
    return known && names[new Intl.NumberFormat(known).resolvedOptions().locale.replace(/-u-.*/, "")];
  } catch {
    return undefined;
  }
}

/**
 * @param {string} project
 * @returns {string[]}
 */
function configuredLocales(project) {
  const locales = JSON.parse(readFileSync(join(project, "package.json"), "utf8").trimStart()).toolcrib?.locales ?? [];
  if (Array.isArray(locales) && locales.every((tag) => typeof tag === "string")) return locales;
  throw new Error('toolcrib.locales in package.json must be a list of tags, such as ["sw", "es-CL"]');
}
