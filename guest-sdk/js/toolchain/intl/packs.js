// Makes the compressed pieces of code and data that `src/intl/packs.js` unpacks.

import { deflateRawSync } from "node:zlib";

import { collatorData, orderPacks } from "./collation.js";
import { datePatterns } from "./dates.js";
import { localePacks } from "./formatjs.js";
import { recordZones, zoneNames } from "./zones.js";

/** @import { Store } from "./store.js" */

/** The packages that several of FormatJS's share. */
const SHARED = ["@formatjs/intl-localematcher", "@formatjs/intl-getcanonicallocales", "@formatjs/bigdecimal"];

export class Packs {
  #store;
  /** @type {Map<string, string>} Each is some of an object literal's properties. */
  #groups = new Map();

  /** @param {Store} store */
  constructor(store) {
    this.#store = store;
  }

  /** The source of an object that has all the packs. */
  get source() {
    return `{${[...this.#groups.values()].join()}}`;
  }

  /** @param {string} name One of FormatJS's packages. */
  async addLibrary(name) {
    const code = await this.#store.text(`code-${name}`, () =>
      this.#store.bundle(name, { format: "cjs", external: SHARED }),
    );
    await this.#add(name, () => ({ [name]: code }));
    for (const shared of SHARED) if (code.includes(`require("${shared}")`)) await this.addLibrary(shared);
  }

  /** Adds the lists for `supportedValuesOf`. */
  async addValues() {
    const fromNode = /** @type {const} */ (["currency", "numberingSystem", "timeZone", "unit"]);
    const lists = {
      calendar: ["gregory"],
      collation: [],
      ...Object.fromEntries(fromNode.map((key) => [key, Intl.supportedValuesOf(key)])),
    };
    await this.#add("values", () =>
      Object.fromEntries(Object.entries(lists).map(([key, list]) => [`values/${key}`, list])),
    );
  }

  /**
   * @param {string} service
   * @param {string[]} locales The names of their data.
   */
  async addService(service, locales) {
    if (service === "DateTimeFormat") return this.#addDates(locales);
    if (service === "Collator") return this.#addCollation(locales);
    await this.addLibrary(`@formatjs/intl-${service.toLowerCase()}`);
    if (service === "Locale" || service === "Segmenter") return;
    for (const locale of locales) {
      await this.#add(`${service}-${locale}`, () => localePacks(this.#store.packages(), service, locale));
    }
    if (service !== "RelativeTimeFormat") return;
    await this.addService("NumberFormat", locales);
    await this.addService("PluralRules", locales);
  }

  /** @param {string[]} locales */
  async #addDates(locales) {
    /** @type {ReturnType<typeof recordZones> | undefined} */
    let recorded;
    const zones = () => (recorded ??= recordZones(this.#store.packages()));
    await this.#add("zones", () => zones().packs);
    const samples = JSON.parse(await this.#store.text("zone-samples", () => JSON.stringify(zones().samples)));
    for (const locale of locales) {
      await this.#add(`dates-${locale}`, () => ({
        [`DateTimeFormat/${locale}`]: datePatterns(locale),
        [`zoneNames/${locale}`]: zoneNames(locale, samples),
      }));
    }
  }

  /** @param {string[]} locales */
  async #addCollation(locales) {
    for (const locale of locales) {
      const data = JSON.parse(
        await this.#store.text(`collator-data-${locale}`, () => JSON.stringify(collatorData(locale))),
      );
      await this.#add(`collator-${locale}`, () => ({ [`Collator/${locale}`]: data }));
      await this.#add(`order-${data.order}`, () => orderPacks(data.order));
    }
  }

  /**
   * @param {string} group
   * @param {() => Record<string, unknown> | Promise<Record<string, unknown>>} make Gives code as a string, and data as it is.
   */
  async #add(group, make) {
    if (this.#groups.has(group)) return;
    const properties = async () =>
      Object.entries(await make()).map(([name, content]) => {
        const text = typeof content === "string" ? content : JSON.stringify(content);
        return `"${name}":"${deflateRawSync(text, { level: 9 }).toString("base64")}"`;
      });
    this.#groups.set(group, await this.#store.text(group, async () => (await properties()).join()));
  }
}
