// Records the tables for `normalize` from Node's own.

/** @import { Tables } from "../../src/intl/text.js" */

/** Unicode has no marks or decompositions after the compatibility ideographs. */
const END = 0x2fb00;
/** The marks with the lowest and the highest combining class. */
const [FIRST_MARK, LAST_MARK] = ["\u0334", "\u0345"];

/** @type {(first: string, second: string) => boolean} */
const swaps = (first, second) => (first + second).normalize("NFD") !== first + second;

/** @returns {Tables} */
export function normalizationTables() {
  /** @type {Tables} */
  const tables = { canonical: {}, compatible: {}, classes: {}, composed: {} };
  const marks = [];
  for (let point = 0xa0; point < END; point++) {
    // Hangul syllables are computed, and surrogates follow them.
    if (point === 0xac00) point = 0xe000;
    const character = String.fromCodePoint(point);
    const [canonical, compatible] = [character.normalize("NFD"), character.normalize("NFKD")];
    if (compatible !== canonical) tables.compatible[character] = compatible;
    if (canonical === character) {
      if (/\p{M}/u.test(character) && (swaps(character, FIRST_MARK) || swaps(LAST_MARK, character)))
        marks.push(character);
      continue;
    }
    tables.canonical[character] = canonical;
    if (character.normalize("NFC") !== character) continue;
    const parts = [...canonical];
    const last = parts.pop();
    tables.composed[parts.join("").normalize("NFC") + last] = character;
  }
  marks.sort((a, b) => Number(swaps(a, b)) - Number(swaps(b, a)));
  let [order, previous] = [0, ""];
  for (const mark of marks) {
    if (!previous || swaps(mark, previous)) order++;
    tables.classes[(previous = mark)] = order;
  }
  return tables;
}
