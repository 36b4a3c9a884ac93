// Installs `Intl`, and the methods of numbers, dates, arrays and strings that rest on it.
// `toolchain/intl.js` decides what a plugin gets, and runs this before the plugin's code.

import { Collator } from "./collator.js";
import { DateTimeFormat } from "./dates.js";
import { createSegmenter, createService, implementation } from "./formatjs.js";
import { getCanonicalLocales, setKnownLocales, supportedLocales } from "./locales.js";
import { hasPack, innerIntl, setPacks, unpack } from "./packs.js";
import { define } from "./text.js";

/** @typedef {Record<string, unknown>} Options */

const FORMATTING = ["format", "formatToParts"];
const RANGES = ["formatRange", "formatRangeToParts"];
const METHODS = {
  Collator: ["compare"],
  DateTimeFormat: [...FORMATTING, ...RANGES],
  DisplayNames: ["of"],
  ListFormat: FORMATTING,
  NumberFormat: [...FORMATTING, ...RANGES],
  PluralRules: ["select", "selectRange"],
  RelativeTimeFormat: FORMATTING,
  Segmenter: ["segment"],
};

/** The maximum number of formatters that are kept for reuse. Making one costs far more than using it. */
const MAX_KEPT = 200;
/** @type {Map<string, object>} */
const kept = new Map();

/**
 * Returns the object that does a service's work.
 *
 * @param {string} name
 * @param {unknown} locales
 * @param {Options} [options]
 * @param {string[]} rest More arguments for `DateTimeFormat`.
 * @returns {ReturnType<typeof JSON.parse>} Each service has its own methods.
 */
function worker(name, locales, options, ...rest) {
  if (options === null) throw new TypeError(`the options of Intl.${name} cannot be null`);
  const key = keyOf(locales, options)?.concat(name, ...rest);
  let made = key && kept.get(key);
  if (made) return made;

  const given = Object(options);
  if (name === "Collator") made = new Collator(locales, given);
  else if (name === "DateTimeFormat") made = new DateTimeFormat(locales, given, ...rest);
  else if (name === "Segmenter") made = createSegmenter(locales, given);
  else made = createService(name, locales, given);
  if (kept.size === MAX_KEPT) kept.clear();
  if (key) kept.set(key, made);
  return made;
}

/**
 * @param {unknown} locales
 * @param {Options | undefined} options
 * @returns {string | undefined} Nothing if JSON might not tell these arguments from others.
 */
function keyOf(locales, options) {
  if (options === undefined && locales === undefined) return "";
  const isPlain = options === undefined || Object.getPrototypeOf(options) === Object.prototype;
  const hasTags = locales === undefined || [locales].flat().every((tag) => typeof tag === "string");
  const key = isPlain && hasTags ? JSON.stringify([locales ?? [], options ?? {}]) : undefined;
  return key?.includes("null") ? undefined : key;
}

/**
 * Returns a constructor such as `Intl.NumberFormat`. It is not a class, because the older ones work without `new`.
 *
 * @param {string} name
 * @param {string[]} methods
 */
function service(name, methods) {
  const workers = new WeakMap();
  /**
   * @this {object}
   * @param {unknown} [locales]
   * @param {Options} [options]
   */
  function Service(locales, options) {
    const self = new.target ? this : Object.create(Service.prototype);
    workers.set(self, worker(name, locales, options));
    return self;
  }
  for (const method of [...methods, "resolvedOptions"]) {
    /** @type {(this: object, ...args: unknown[]) => unknown} */
    const call = function (...args) {
      return workers.get(this)[method](...args);
    };
    // The standard binds these, so that they can be passed to `map` and `sort`.
    const isBound = method === "compare" || (method === "format" && methods.includes("formatRange"));
    /** @this {object} */
    const get = function () {
      const target = workers.get(this);
      return target?.[method].bind(target);
    };
    Object.defineProperty(Service.prototype, method, {
      configurable: true,
      ...(isBound ? { get } : { value: call, writable: true }),
    });
  }
  Object.defineProperty(Service.prototype, Symbol.toStringTag, { value: `Intl.${name}`, configurable: true });
  define(Service, { name, supportedLocalesOf: (/** @type {unknown} */ locales) => supportedLocales(name, locales) });
  return Service;
}

/** @param {string} key */
function supportedValuesOf(key) {
  if (!hasPack(`values/${key}`)) throw new RangeError(`Invalid key : ${key}`);
  return Array.from(unpack(`values/${key}`));
}

function installMethods() {
  /** @typedef {(this: never, locales?: unknown, options?: Options) => string} ToLocale */
  for (const { prototype } of [Number, BigInt]) {
    /** @type {ToLocale} */
    const toLocaleString = function (locales, options) {
      return worker("NumberFormat", locales, options).format(Reflect.apply(prototype.valueOf, this, []));
    };
    define(prototype, { toLocaleString });
  }

  /** @type {(required: string, defaults: string) => ToLocale} */
  const dateMethod = (required, defaults) =>
    function (locales, options) {
      const time = Date.prototype.getTime.call(this);
      return Number.isNaN(time)
        ? "Invalid Date"
        : worker("DateTimeFormat", locales, options, required, defaults).format(time);
    };
  define(Date.prototype, {
    toLocaleString: dateMethod("any", "all"),
    toLocaleDateString: dateMethod("date", "date"),
    toLocaleTimeString: dateMethod("time", "time"),
  });

  /** @type {ToLocale} */
  const toLocaleString = function (locales, options) {
    return Array.from(this, (item) =>
      (item ?? "") === "" ? "" : Object(item).toLocaleString(locales, options),
    ).join();
  };
  for (const prototype of [Array.prototype, Object.getPrototypeOf(Uint8Array.prototype)])
    define(prototype, { toLocaleString });

  define(String.prototype, {
    /** @type {(other: unknown, locales?: unknown, options?: Options) => number} */
    localeCompare(other, locales, options) {
      return worker("Collator", locales, options).compare(this, other);
    },
  });
}

/**
 * @param {Record<string, string>} packs
 * @param {string} locales Those that Node knows, as `setKnownLocales` takes them.
 * @param {boolean} isNamed Whether the bundle names `Intl`.
 */
export function installIntl(packs, locales, isNamed) {
  setPacks(packs);
  setKnownLocales(locales);
  installMethods();
  const services = Object.fromEntries(Object.entries(METHODS).map(([name, methods]) => [name, service(name, methods)]));
  define(innerIntl, { NumberFormat: services.NumberFormat, PluralRules: services.PluralRules });
  if (!isNamed) return;

  const Intl = Object.defineProperties(
    {},
    {
      [Symbol.toStringTag]: { value: "Intl", configurable: true },
      Locale: {
        get: () => implementation("Locale"),
        set(Locale) {
          define(Intl, { Locale });
        },
        configurable: true,
      },
    },
  );
  define(Intl, { ...services, getCanonicalLocales, supportedValuesOf });
  define(globalThis, { Intl });
}
