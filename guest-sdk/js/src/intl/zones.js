// Time zones, from the tables that `toolchain/intl/zones.js` makes.

import { FIRST_RECURRING_YEAR, LAST_YEAR } from "./layout.js";
import { hasPack, unpack } from "./packs.js";

/**
 * @typedef {[offset: number, name: number]} State Seconds east of UTC, and an index into a locale's zone names.
 * @typedef {{ id: string, starts: number[], states: State[] }} Zone `states[i]` holds from second `starts[i]`.
 */

/**
 * @param {string} name
 * @returns {Zone}
 */
export function findZone(name) {
  const [, sign, hours, minutes = "00"] = /^([+-])([01]\d|2[0-3])(?::?([0-5]\d))?$/.exec(name) ?? [];
  if (sign) {
    const offset = Number(`${sign}1`) * (Number(hours) * 3600 + Number(minutes) * 60);
    return { id: `${sign}${hours}:${minutes}`, starts: [-Infinity], states: [[offset, -1]] };
  }
  const pack = `zone/${name.toLowerCase()}`;
  if (!hasPack(pack)) throw new RangeError(`Invalid time zone specified: ${name}`);
  return unpack(pack, (text) => {
    const { id, link, gaps, states } = JSON.parse(text);
    if (link) return { ...findZone(link), id };
    let start = 0;
    return { id, states, starts: [-Infinity, ...gaps.map((/** @type {number} */ gap) => (start += gap))] };
  });
}

/**
 * @param {Zone} zone
 * @param {number} time In milliseconds.
 */
export function stateAt({ starts, states }, time) {
  const second = withinTables(time) / 1000;
  let [low, high] = [0, starts.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (Number(starts[middle]) <= second) low = middle;
    else high = middle - 1;
  }
  return /** @type {State} */ (states[low]);
}

/** @param {number} time Moved, if it is after the tables' end, to a year with the same calendar. */
function withinTables(time) {
  const year = new Date(time).getUTCFullYear();
  if (year <= LAST_YEAR) return time;
  const layout = (/** @type {number} */ of) => `${[0, 2].map((month) => new Date(Date.UTC(of, month)).getUTCDay())}`;
  let twin = FIRST_RECURRING_YEAR;
  while (layout(twin) !== layout(year)) twin++;
  return time - Date.UTC(year, 0) + Date.UTC(twin, 0);
}
