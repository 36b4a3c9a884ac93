// Records a locale's date patterns, by having Node format known dates with each combination of options.
// `src/intl/patterns.js` describes the result.

import { joinKey, patternKey } from "../../src/intl/patterns.js";

/** @import { DateData, Fields } from "../../src/intl/patterns.js" */

const NUMBERS = ["numeric", "2-digit"];
const TEXTS = ["short", "long", "narrow"];
const STYLES = ["full", "long", "medium", "short"];
const HOUR_CYCLES = ["h11", "h12", "h23", "h24"];

/** Each number in it but the year has one digit, so padding shows. */
const PROBE = Date.UTC(2033, 0, 2, 3, 4, 5);
/** This day's week is in 2030, which is 2573 in the Buddhist calendar. */
const END_OF_2029 = Date.UTC(2029, 11, 31);
/** @type {(length: number, make: (index: number) => number) => number[]} */
const times = (length, make) => Array.from({ length }, (_, index) => make(index));
/** @type {Record<string, number[] | undefined>} For each field that is a text, a time for each entry of its table. */
const TABLE_TIMES = {
  weekday: times(7, (day) => Date.UTC(2033, 0, 2 + day)),
  month: times(12, (month) => Date.UTC(2033, month, 2)),
  era: [Date.UTC(-100, 0), PROBE],
  dayPeriod: [...times(24, (hour) => Date.UTC(2033, 0, 2, hour, 30, 30)), Date.UTC(2033, 0, 2, 12)],
};

/**
 * @param {Record<string, (string | undefined)[]>} choices
 * @returns {Fields[]}
 */
const combinations = (choices) =>
  Object.entries(choices).reduce(
    (all, [name, values]) => all.flatMap((fields) => values.map((value) => ({ ...fields, [name]: value }))),
    [{}],
  );

/** @param {string} text */
const plain = (text) => text.replaceAll("\u202f", " ");

/** @param {string[]} values */
const optional = (values) => [undefined, ...values];

/** The combinations that a plugin supports. Any date among them can also be joined with any time. */
function supportedFields() {
  const weekday = optional(TEXTS);
  const [year, day, month] = [optional(NUMBERS), optional(NUMBERS), optional([...NUMBERS, ...TEXTS])];
  const dates = combinations({ weekday, era: optional(TEXTS), year, month, day });
  const timeZoneName = optional(["short", "long", "shortOffset", "longOffset"]);
  const hours = { hour: NUMBERS, minute: optional(NUMBERS), second: optional(NUMBERS) };
  const hourCycle = ["h12", "h23"];
  const clockTimes = [
    ...combinations({ weekday, ...hours, hourCycle, timeZoneName }),
    ...combinations({ ...hours, hourCycle: ["h12"], dayPeriod: TEXTS }),
  ];
  return [
    ...combinations({ dateStyle: STYLES }),
    ...combinations({ dateStyle: optional(STYLES), timeStyle: STYLES, hourCycle: HOUR_CYCLES }),
    ...dates.slice(1).filter(({ weekday, era, year, month, day }) => !era || (year && (day ? month : !weekday))),
    ...clockTimes.filter((fields) => fields.minute || !fields.second),
    ...combinations({ minute: optional(NUMBERS), second: optional(NUMBERS) }).slice(1),
    ...combinations({ weekday: TEXTS, timeZoneName }),
    ...combinations({ dayPeriod: TEXTS }),
  ];
}

/**
 * @param {string} locale
 * @returns {DateData}
 */
export function datePatterns(locale) {
  const { calendar: defaultCalendar, numberingSystem } = new Intl.DateTimeFormat(locale).resolvedOptions();
  // The Buddhist calendar differs from the Gregorian only in its years.
  const calendar = defaultCalendar === "buddhist" ? defaultCalendar : "gregory";
  const base = { timeZone: "UTC", calendar, numberingSystem: "latn" };
  /** @param {object} options */
  const formatter = (options) => new Intl.DateTimeFormat(locale, { ...base, ...options });
  /** @type {(format: Intl.DateTimeFormat, type: string) => string[]} */
  const tableOf = (format, type) =>
    (TABLE_TIMES[type] ?? []).map((time) => format.formatToParts(time).find((part) => part.type === type)?.value ?? "");

  const longZoneName = formatter({ timeZoneName: "long" })
    .formatToParts(PROBE)
    .find(({ type }) => type === "timeZoneName")?.value;

  /** @type {{ kind: string, texts: string[] }[]} */
  const tables = [];
  /** @param {Fields} fields */
  function patternOf(fields) {
    const format = formatter(fields);
    // A few of CLDR's patterns have the week's year by mistake, and `formatToParts` crashes Node on those.
    if (/30|73/.test(format.format(END_OF_2029))) return "";
    const tokens = format.formatToParts(PROBE).map(({ type, value }, index, parts) => {
      if (type === "literal") return value;
      if (type === "timeZoneName") return `{${type}:${Number(value === longZoneName)}}`;
      const probes = TABLE_TIMES[type];
      if (!probes) return `{${type}:${value.length === 2 ? 2 : 1}}`;
      // Checking a table that is known takes far less time than recording it again.
      const kind = `${type} ${fields[type]} ${value}`;
      // Its neighbours tell "Jun" from "June".
      const [before, after] = [parts[index - 1], parts[index + 1]].map((part) =>
        !part ? "|" : part.type === "literal" ? part.value : "",
      );
      /** @type {(text: string, at: number) => boolean} */
      const isShown = (text, at) => plain(`|${format.format(probes[at])}|`).includes(plain(before + text + after));
      const known = tables.findIndex((table) => table.kind === kind && table.texts.every(isShown));
      return `{${type}#${known >= 0 ? known : tables.push({ kind, texts: tableOf(format, type) }) - 1}}`;
    });
    return tokens.join("");
  }

  const patterns = Object.fromEntries(supportedFields().map((fields) => [patternKey(fields), patternOf(fields)]));
  const time = { hour: "numeric", minute: "numeric", hourCycle: "h23" };
  const dates = combinations({
    weekday: optional(["long"]),
    year: ["numeric"],
    month: ["numeric", "short", "long"],
    day: ["numeric"],
  });
  const joins = dates.map((date) => {
    const join = patternOf({ ...date, ...time })
      .replace(patternOf(date), "<date>")
      .replace(patternOf(time), "<time>");
    return [joinKey(date), join.includes("{") ? undefined : join];
  });

  /** @param {string} system */
  const numerals = (system) => {
    const parts = formatter({ numberingSystem: system, second: "numeric", fractionalSecondDigits: 1 }).formatToParts(0);
    const digits = times(10, Number).map(new Intl.NumberFormat(locale, { numberingSystem: system }).format);
    return { digits, point: parts[parts.findIndex(({ type }) => type === "second") + 1]?.value ?? "." };
  };
  const hourCycle = (/** @type {boolean | undefined} */ hour12) =>
    formatter({ hour: "numeric", hour12 }).resolvedOptions().hourCycle;
  return {
    patterns,
    joins: Object.fromEntries(joins),
    tables: tables.map(({ texts }) => texts),
    hourCycles: Object.fromEntries([undefined, true, false].map((hour12) => [hour12, hourCycle(hour12)])),
    calendar,
    defaultCalendar,
    numberingSystem,
    numerals: { latn: numerals("latn"), [numberingSystem]: numerals(numberingSystem) },
    hasPlainSpaces: !new Intl.DateTimeFormat("en", { timeStyle: "short" }).format(0).includes("\u202f"),
  };
}
