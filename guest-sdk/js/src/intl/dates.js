// `Intl.DateTimeFormat`. It fills in patterns that the build recorded from Node's, so the two agree.

import { chooseLocale, option, resolvedTag, unsupported } from "./locales.js";
import { unpack } from "./packs.js";
import { findPattern } from "./patterns.js";
import { findZone, stateAt } from "./zones.js";

/** @import { DateData, Fields } from "./patterns.js" */
/** @import { State } from "./zones.js" */
/** @typedef {Record<string, unknown>} Options */
/** @typedef {{ type: string, text?: string, width?: number, table?: string[] | undefined }} Token */

const [NUMBERS, TEXTS] = [
  ["numeric", "2-digit"],
  ["narrow", "short", "long"],
];
const STYLES = ["full", "long", "medium", "short"];
const HOUR_CYCLES = ["h11", "h12", "h23", "h24"];
const FIELDS = Object.entries({
  weekday: TEXTS,
  era: TEXTS,
  year: NUMBERS,
  month: [...NUMBERS, ...TEXTS],
  day: NUMBERS,
  dayPeriod: TEXTS,
  hour: NUMBERS,
  minute: NUMBERS,
  second: NUMBERS,
  fractionalSecondDigits: ["1", "2", "3"],
  timeZoneName: ["short", "long", "shortOffset", "longOffset", "shortGeneric", "longGeneric"],
  dateStyle: STYLES,
  timeStyle: STYLES,
});
const BUDDHIST_YEARS = 543;

/**
 * @param {Options} options
 * @param {string} required Whether the caller shows a "date", a "time" or "any".
 * @param {string} defaults What to show if the options name none of that: "date", "time" or "all".
 */
function readFields(options, required, defaults) {
  /** @type {Fields} */
  const fields = {};
  for (const [name, allowed] of FIELDS) if (options[name] !== undefined) fields[name] = option(options, name, allowed);
  const { dateStyle, timeStyle, ...parts } = fields;
  if (dateStyle || timeStyle) {
    const [part] = Object.keys(parts);
    if (part) throw new TypeError(`Can't set option ${part} when ${dateStyle ? "dateStyle" : "timeStyle"} is used`);
    if (required === "date" && timeStyle) throw new TypeError("Invalid option : timeStyle");
    if (required === "time" && dateStyle) throw new TypeError("Invalid option : dateStyle");
    return fields;
  }
  const hasDate = parts.weekday || parts.year || parts.month || parts.day;
  const hasTime = parts.dayPeriod || parts.hour || parts.minute || parts.second || parts.fractionalSecondDigits;
  if ((required !== "time" && hasDate) || (required !== "date" && hasTime)) return fields;
  if (defaults !== "time") fields.year = fields.month = fields.day = "numeric";
  if (defaults !== "date") fields.hour = fields.minute = fields.second = "numeric";
  return fields;
}

export class DateTimeFormat {
  #choice;
  #data;
  #fields;
  #hourCycle;
  #numberingSystem;
  #numerals;
  #zone;
  /** @type {Token[]} */
  #tokens = [];

  /**
   * @param {unknown} locales
   * @param {Options} options
   */
  constructor(locales, options, required = "any", defaults = "date") {
    const { keywords, tag, data: name } = (this.#choice = chooseLocale("DateTimeFormat", locales));
    const data = (this.#data = /** @type {DateData} */ (unpack(`DateTimeFormat/${name}`)));
    const calendar = options.calendar ?? keywords.ca ?? data.defaultCalendar;
    if (calendar !== data.calendar) throw unsupported(`the ${calendar} calendar in "${tag}", only "${data.calendar}"`);
    this.#numberingSystem = `${options.numberingSystem ?? keywords.nu ?? data.numberingSystem}`;
    const numerals = data.numerals[this.#numberingSystem];
    if (!numerals) throw unsupported(`dates with ${this.#numberingSystem} digits in "${tag}"`);
    this.#numerals = numerals;
    this.#zone = findZone(options.timeZone === undefined ? "UTC" : `${options.timeZone}`);

    const asked = option(options, "hourCycle", HOUR_CYCLES) ?? HOUR_CYCLES.find((cycle) => cycle === keywords.hc);
    const { hour12 } = options;
    this.#hourCycle = hour12 === undefined ? (asked ?? data.hourCycles.undefined) : data.hourCycles[`${!!hour12}`];
    const fields = (this.#fields = readFields(options, required, defaults));
    const { fractionalSecondDigits: fraction, timeZoneName, second } = fields;
    const isPossible = (second || !fraction) && !timeZoneName?.endsWith("Generic");
    const pattern = isPossible && findPattern(data, { ...fields, hourCycle: this.#hourCycle });
    if (!pattern) throw unsupported(`dates with the options ${JSON.stringify(fields)}`);

    for (const [text, type, kind, number] of pattern.matchAll(/\{(\w+)([:#])(\d+)\}|[^{]+/g)) {
      if (!type) this.#tokens.push({ type: "literal", text });
      else
        this.#tokens.push(
          kind === "#" ? { type, table: data.tables[Number(number)] } : { type, width: Number(number) },
        );
      if (type === "second" && fraction) {
        this.#tokens.push(
          { type: "literal", text: numerals.point },
          { type: "fractionalSecond", width: Number(fraction) },
        );
      }
    }
  }

  /** @param {Date | number} [date] */
  format(date) {
    const text = this.#values(date).join("");
    return this.#data.hasPlainSpaces ? text.replaceAll("\u202f", " ") : text;
  }

  /** @param {Date | number} [date] */
  formatToParts(date) {
    return this.#values(date).map((value, index) => ({ type: this.#tokens[index]?.type, value }));
  }

  formatRange() {
    throw unsupported("ranges of dates: format each end on its own");
  }

  formatRangeToParts() {
    this.formatRange();
  }

  resolvedOptions() {
    const [{ calendar }, numberingSystem, hourCycle] = [this.#data, this.#numberingSystem, this.#hourCycle];
    const locale = resolvedTag(this.#choice, { ca: calendar, hc: hourCycle, nu: numberingSystem });
    /** @type {Options} */
    const resolved = { locale, calendar, numberingSystem, timeZone: this.#zone.id };
    const { hour, dateStyle, timeStyle } = this.#fields;
    if (hour || timeStyle) Object.assign(resolved, { hourCycle, hour12: hourCycle?.[1] === "1" });
    for (const [name] of FIELDS) {
      const asked = this.#fields[name];
      if (!asked) continue;
      const token = dateStyle || timeStyle ? undefined : this.#tokens.find(({ type }) => type === name);
      const digits = token?.width || (/^\d+$/.test(token?.table?.[0] ?? "") && token?.table?.[0]?.length);
      resolved[name] = name === "fractionalSecondDigits" ? Number(asked) : digits ? NUMBERS[digits - 1] : asked;
    }
    return resolved;
  }

  /** @param {Date | number} date */
  #values(date = Date.now()) {
    const time = new Date(+date).getTime();
    if (Number.isNaN(time)) throw new RangeError("Invalid time value");
    const state = stateAt(this.#zone, time);
    const local = new Date(time + state[0] * 1000);
    if (Number.isNaN(+local)) throw unsupported("local times beyond the range of a Date");
    return this.#tokens.map((token) => token.text ?? this.#value(token, local, state));
  }

  /**
   * @param {Token} token
   * @param {Date} local The time on the zone's clocks, as if it were in UTC.
   * @param {State} state
   */
  #value({ type, width = 0, table = [] }, local, state) {
    const hour = local.getUTCHours();
    const isBuddhist = this.#data.calendar === "buddhist";
    const year = local.getUTCFullYear() + (isBuddhist ? BUDDHIST_YEARS : 0);
    switch (type) {
      case "weekday":
        return table[local.getUTCDay()];
      case "era":
        return table[year > 0 ? 1 : 0];
      case "year": {
        const ofEra = year > 0 || isBuddhist ? year : 1 - year;
        return this.#number(width === 2 ? ofEra % 100 : ofEra, width);
      }
      case "month":
        return this.#number(table[local.getUTCMonth()] ?? "");
      case "day":
        return this.#number(local.getUTCDate(), width);
      case "dayPeriod": {
        const seconds = this.#tokens.some((token) => token.type === "second") ? local.getUTCSeconds() : 0;
        // The table has an entry for each hour, and then one for noon.
        return table[hour === 12 && local.getUTCMinutes() + seconds === 0 ? 24 : hour];
      }
      case "hour": {
        const cycle = this.#hourCycle;
        return this.#number(
          cycle === "h23" ? hour : cycle === "h24" ? hour || 24 : hour % 12 || (cycle === "h12" ? 12 : 0),
          width,
        );
      }
      case "minute":
        return this.#number(local.getUTCMinutes(), width);
      case "second":
        return this.#number(local.getUTCSeconds(), width);
      case "fractionalSecond":
        return this.#number(Math.floor(local.getUTCMilliseconds() / 10 ** (3 - width)), width);
      default:
        return this.#zoneName(state, this.#fields.timeZoneName ?? (width ? "long" : "short"));
    }
  }

  /** @param {number | string} value */
  #number(value, width = 0) {
    const text = `${value}`.padStart(width, "0");
    if (this.#numberingSystem === "latn") return text;
    return text.replace(/\d/g, (digit) => this.#numerals.digits[Number(digit)] ?? digit);
  }

  /**
   * @param {State} state
   * @param {string} style
   */
  #zoneName([offset, name], style) {
    /** @type {Record<string, string[] | undefined>} */
    const names = unpack(`zoneNames/${this.#choice.data}`);
    const known = style.endsWith("Offset") ? undefined : names[style]?.[name];
    if (known) return known;

    // The locale has examples of an offset: zero, and then one, two and three numbers for each sign.
    const size = Math.abs(offset);
    const numbers = [Math.floor(size / 3600), Math.floor(size / 60) % 60, size % 60];
    const count = numbers.findLastIndex(Boolean) + 1;
    const example = names[style.startsWith("long") ? "longOffset" : "shortOffset"]?.[count + (offset < 0 ? 3 : 0)];
    return example?.replace(/\d+/g, (digits) => this.#number(numbers.shift() ?? 0, digits.length));
  }
}
