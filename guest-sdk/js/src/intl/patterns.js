// Finds the pattern for a `DateTimeFormat`'s options. `toolchain/intl/dates.js` records them under these keys.
//
// In a pattern, `{day:2}` is a number with at least two digits, and `{month#5}` a text from the locale's table 5.
// `{timeZoneName:1}` is a zone's long name, and `{timeZoneName:0}` its short one, unless the options choose.

/**
 * @typedef {Record<string, string | undefined>} Fields The options that say what to show, and `hourCycle`.
 *
 * @typedef {object} DateData
 * @property {Record<string, string | undefined>} patterns
 * @property {string[][]} tables
 * @property {Record<string, string | undefined>} joins How a date and a time are joined, for each `joinKey`.
 * @property {Record<string, string>} hourCycles For each value of `hour12`.
 * @property {string} calendar The only one that the patterns are for.
 * @property {string} defaultCalendar
 * @property {string} numberingSystem The default.
 * @property {Record<string, { digits: string[], point: string } | undefined>} numerals For the default and "latn".
 * @property {boolean} hasPlainSpaces Whether `format` replaces narrow spaces, as some versions of Node do.
 */

/** @type {Record<string, string>} */
const CODES = { numeric: "1", "2-digit": "2", short: "3", long: "4", narrow: "5", shortOffset: "6", longOffset: "7" };

/** @param {(string | undefined)[]} values */
const encode = (values) => values.map((value) => (value ? CODES[value] : "0")).join("");

/** @param {Fields} fields */
export function patternKey({ dateStyle, timeStyle, hourCycle, weekday, era, year, month, day, ...time }) {
  if (dateStyle || timeStyle) return [dateStyle, timeStyle, timeStyle && hourCycle].join();
  const { hour, minute, second, timeZoneName } = time;
  const clock = hour ? (hourCycle?.[1] === "1" ? "12" : "24") : "";
  const dayPeriod = clock === "24" ? undefined : time.dayPeriod;
  return encode([weekday, era, year, month, day, dayPeriod, hour, minute, second, timeZoneName]) + clock;
}

/** @param {Fields} fields */
export const joinKey = ({ weekday, month }) =>
  month === "long" ? (weekday ? "full" : "long") : month === "short" ? "medium" : "short";

/**
 * @param {DateData} data
 * @param {Fields} fields
 */
export function findPattern({ patterns, joins }, fields) {
  const whole = patterns[patternKey(fields)];
  if (whole !== undefined) return whole;
  const { weekday, era, year, month, day, ...timeFields } = fields;
  const date = patterns[patternKey({ weekday, era, year, month, day })];
  const { hour, minute, second, dayPeriod, timeZoneName } = timeFields;
  const isZoneAlone = timeZoneName && !(hour || minute || second || dayPeriod);
  const time = isZoneAlone ? "{timeZoneName:0}" : patterns[patternKey(timeFields)];
  // A weekday alone has its own patterns with a time.
  if (!date || !time || !(year || month || day)) return undefined;
  return joins[joinKey(fields)]?.replace("<date>", date).replace("<time>", time);
}
