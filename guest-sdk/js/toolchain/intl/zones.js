// Records every time zone's offsets and names from Node's own data. `src/intl/zones.js` reads the result.

import { readFileSync } from "node:fs";
import { join } from "node:path";

import { LAST_YEAR } from "../../src/intl/layout.js";

/** @typedef {[zone: string, second: number]} Sample A place and a time at which a name applies. */

const DAY = 86400;
/** No zone changed before this. */
const START = Date.UTC(1840, 0) / 1000;
const END = Date.UTC(LAST_YEAR + 1, 1) / 1000;
const [BUSY_START, BUSY_END] = [Date.UTC(1915, 0) / 1000, Date.UTC(2040, 0) / 1000];

/** @param {number} second Returns the time to the next probe, which is less than any offset lasted in those years. */
const stepAt = (second) => (second > BUSY_START && second < BUSY_END ? 6 : 27) * DAY;

/** @type {Sample[]} An offset of zero, and then offsets of one, two and three numbers for each sign. */
const OFFSETS = [
  ["UTC", 0],
  ["Etc/GMT-5", 0],
  ["Asia/Kolkata", 0],
  ["Asia/Kolkata", START],
  ["Etc/GMT+3", 0],
  ["America/St_Johns", 0],
  ["America/New_York", START],
];

/**
 * @param {string} locale
 * @param {string} timeZone
 * @param {string} style
 * @returns {(second: number) => string}
 */
function namer(locale, timeZone, style) {
  const timeZoneName = /** @type {"long"} */ (style);
  const format = new Intl.DateTimeFormat(locale, {
    timeZone,
    timeZoneName,
    second: "numeric",
    numberingSystem: "latn",
  });
  return (second) => format.formatToParts(second * 1000).find(({ type }) => type === "timeZoneName")?.value ?? "";
}

/**
 * Returns the seconds in `(from, to]` at which `read` changes, given its values at both ends.
 *
 * @type {(read: (second: number) => unknown, from: number, to: number, first?: unknown, last?: unknown) => number[]}
 */
function changes(read, from, to, first = read(from), last = read(to)) {
  if (first === last) return [];
  if (to - from === 1) return [to];
  const middle = Math.floor((from + to) / 2);
  const value = read(middle);
  return [...changes(read, from, middle, first, value), ...changes(read, middle, to, value, last)];
}

/** @param {number} second Returns the offset then, in the process's own zone. `Date` is far faster than `Intl`. */
function localOffset(second) {
  const date = new Date(second * 1000);
  const days = ((date.getDay() - date.getUTCDay() + 8) % 7) - 1;
  const clock = date.getHours() * 3600 + date.getMinutes() * 60 + date.getSeconds();
  return days * DAY + clock - (((second % DAY) + DAY) % DAY);
}

/**
 * @param {string} id
 * @param {Map<string, Sample>} samples Gains each name that is new. A name's index is its position here.
 */
function recordZone(id, samples) {
  process.env.TZ = id;
  const shifts = [START];
  for (let second = START, offset = localOffset(START); second < END; second += stepAt(second)) {
    const next = localOffset(second + stepAt(second));
    if (next !== offset) shifts.push(...changes(localOffset, second, second + stepAt(second), offset, (offset = next)));
  }
  // A name can change while the offset stays. Names start in 1970.
  const [long, ...shorts] = [namer("en", id, "long"), namer("en", id, "short"), namer("en-GB", id, "short")];
  const years = Array.from({ length: 60 }, (_, year) => Date.UTC(1970 + year, 0) / 1000);
  const bounds = [...new Set([...shifts, ...years])].sort((a, b) => a - b);
  const starts = bounds.flatMap((start, index) => {
    const end = (bounds[index + 1] ?? END) - 1;
    return start < 0 || start > Number(years.at(-1)) ? start : [start, ...changes(long, start, end)];
  });

  /** @type {Map<string, number>} */
  const indices = new Map();
  /** @type {{ id: string, gaps: number[], states: number[][] }} */
  const zone = { id, gaps: [], states: [] };
  let previous = 0;
  for (const start of starts) {
    const name = long(start);
    if (!indices.has(name) && !/^GMT[+-]/.test(name)) {
      const key = [name, ...shorts.map((short) => short(start).replace(/^GMT[+-].*/, ""))].join();
      if (!samples.has(key)) samples.set(key, [id, start]);
      indices.set(name, [...samples.keys()].indexOf(key));
    }
    const state = [localOffset(start), indices.get(name) ?? -1];
    if (`${state}` === `${zone.states.at(-1)}`) continue;
    if (zone.states.push(state) > 1) zone.gaps.push(-previous + (previous = start));
  }
  return zone;
}

/**
 * @param {string} packages
 * @returns {{ packs: Record<string, unknown>, samples: Sample[] }}
 */
export function recordZones(packages) {
  // Node lists only each zone's canonical name. CLDR's registry has the others.
  const registry = JSON.parse(readFileSync(join(packages, "cldr-bcp47/bcp47/timezone.json"), "utf8")).keyword.u.tz;
  const aliases = Object.values(registry).flatMap((entry) => entry._alias?.split(" ") ?? []);
  /** @type {Record<string, unknown>} */
  const packs = {};
  const samples = new Map();
  const { TZ } = process.env;
  for (const name of [...Intl.supportedValuesOf("timeZone"), ...aliases]) {
    let id;
    try {
      id = new Intl.DateTimeFormat("en", { timeZone: name }).resolvedOptions().timeZone;
    } catch {
      continue; // This Node does not know the zone.
    }
    packs[`zone/${id.toLowerCase()}`] ??= recordZone(id, samples);
    packs[`zone/${name.toLowerCase()}`] ??= { id, link: id };
  }
  if (TZ === undefined) delete process.env.TZ;
  else process.env.TZ = TZ;
  return { packs, samples: [...samples.values()] };
}

/**
 * Returns a locale's names in each style. A name is empty where the locale shows the offset.
 *
 * @param {string} locale
 * @param {Sample[]} samples
 */
export function zoneNames(locale, samples) {
  /** @type {Map<string, ReturnType<typeof namer>>} */
  const namers = new Map();
  /** @type {(style: string, list: Sample[]) => string[]} */
  const names = (style, list) =>
    list.map(([zone, second]) => {
      const name = namers.get(style + zone) ?? namer(locale, zone, style);
      namers.set(style + zone, name);
      return name(second);
    });
  const [shortOffset, longOffset] = [names("shortOffset", OFFSETS), names("longOffset", OFFSETS)];
  const withoutOffsets = (/** @type {string} */ style) =>
    names(style, samples).map((name) => (/\d/.test(name) ? "" : name));
  return { short: withoutOffsets("short"), long: withoutOffsets("long"), shortOffset, longOffset };
}
