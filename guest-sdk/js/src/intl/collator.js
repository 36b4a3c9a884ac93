// `Intl.Collator`. It compares sort keys, made from weights that the build recorded from Node's collators.

import { PAGE_SIZE } from "./layout.js";
import { chooseLocale, option, resolvedTag, unsupported } from "./locales.js";
import { hasPack, unpack } from "./packs.js";

/**
 * @typedef {[variant: number, accent: number, ...letters: number[]]} Weights Of a character, or a sequence that
 *   sorts as one. They are empty if it is ignored.
 * @typedef {[letters: string, accents: string, variants: string]} Levels Parts of a sort key.
 *
 * @typedef {object} Order
 * @property {string} name
 * @property {Record<string, Weights>} sequences
 * @property {number} lastPunctuation The greatest letter weight that `ignorePunctuation` ignores.
 *
 * @typedef {object} CollatorData
 * @property {string} order
 * @property {string | undefined} parent The locale to report, if this one has no collation of its own.
 * @property {string} caseFirst
 * @property {boolean} ignorePunctuation
 * @property {boolean} hasBackwardAccents Canadian French compares accents from the end.
 */

/** The maximum number of sort keys that a collator keeps. A sort compares each text many times. */
const MAX_KEYS = 50_000;
/** Characters that Unicode has not assigned sort after all others. */
const UNASSIGNED = 0x100000;
const PLAIN = "\x01";

const unit = String.fromCharCode;
/** @param {number} weight */
const letterKey = (weight) => unit((weight >> 15) + 1, (weight & 0x7fff) + 1);

/**
 * @param {string} order
 * @param {string} character
 * @returns {Weights}
 */
function weightsOf(order, character) {
  const point = character.codePointAt(0) ?? 0;
  const page = `order/${order}/${Math.floor(point / PAGE_SIZE)}`;
  const weights = hasPack(page) && unpack(page, parsePage)[point % PAGE_SIZE];
  if (weights) return weights;
  const isRareHan = point >= 0x20000 && point < 0x40000;
  if (order === "root" && !isRareHan) return [0, 0, UNASSIGNED + point];
  throw unsupported(`sorting "${character}"${isRareHan ? "" : ` in "${order}": use "en" for mixed scripts`}`);
}

/**
 * @param {string} text A plain letter is stored as the difference from the one before it, which compresses well.
 * @returns {(Weights | null)[]}
 */
function parsePage(text) {
  let letter = 0;
  return JSON.parse(text).map((/** @type {unknown} */ entry) =>
    typeof entry === "number" ? [0, 0, (letter += entry)] : entry,
  );
}

export class Collator {
  #resolved;
  #hasBackwardAccents;
  /** @type {Order & { elements: RegExp }} */
  #order;
  /** @type {Map<string, Levels>} */
  #levels = new Map();
  /** @type {Map<string, string>} */
  #keys = new Map();

  /**
   * @param {unknown} locales
   * @param {Record<string, unknown>} options
   */
  constructor(locales, options) {
    const choice = chooseLocale("Collator", locales);
    const { co, kf, kn } = choice.keywords;
    /** @type {CollatorData} */
    const data = unpack(`Collator/${choice.data}`);
    const usage = option(options, "usage", ["sort", "search"]) ?? "sort";
    if (usage === "search" && !/^en\b/.test(choice.tag)) throw unsupported(`collating for search in "${choice.tag}"`);
    const collation = options.collation ?? co ?? "default";
    if (collation !== "default") throw unsupported(`the ${collation} collation`);
    const numeric = Boolean(options.numeric ?? (kn === "" || kn === "true"));
    const caseFirst = option(options, "caseFirst", ["upper", "lower", "false"]) ?? kf ?? data.caseFirst;
    this.#resolved = {
      locale: resolvedTag({ ...choice, tag: data.parent ?? choice.tag }, { kf: caseFirst, kn: numeric }),
      usage,
      sensitivity: option(options, "sensitivity", ["base", "accent", "case", "variant"]) ?? "variant",
      ignorePunctuation: Boolean(options.ignorePunctuation ?? data.ignorePunctuation),
      collation,
      numeric,
      caseFirst,
    };
    this.#hasBackwardAccents = data.hasBackwardAccents;
    this.#order = unpack(`order/${data.order}`, (text) => {
      const order = JSON.parse(text);
      const longestFirst = Object.keys(order.sequences).sort((a, b) => b.length - a.length);
      return {
        ...order,
        elements: new RegExp([...longestFirst, "[\\ud800-\\udbff][\\udc00-\\udfff]|[^]"].join("|"), "g"),
      };
    });
  }

  resolvedOptions() {
    return { ...this.#resolved };
  }

  /**
   * @param {unknown} first
   * @param {unknown} second
   */
  compare(first, second) {
    const [a, b] = [`${first}`, `${second}`];
    const keyA = this.#keys.get(a) ?? this.#makeKey(a);
    const keyB = this.#keys.get(b) ?? this.#makeKey(b);
    return keyA < keyB ? -1 : keyA > keyB ? 1 : 0;
  }

  /** @param {string} text */
  #makeKey(text) {
    const { sensitivity, numeric, ignorePunctuation } = this.#resolved;
    let [letters, accents, variants] = ["", "", ""];
    let isAfterIgnored = false;
    // With `numeric`, every second piece is a number.
    const pieces = numeric ? text.split(/(\d+)/) : [text];
    for (let index = 0; index < pieces.length; index++) {
      const piece = pieces[index] ?? "";
      const isNumber = index % 2 === 1;
      // Searching for sequences is slow, and the root order has none in ASCII.
      const isSimple = this.#order.name === "root" && !/[^ -~]/.test(piece);
      for (const element of isNumber
        ? "0"
        : isSimple
          ? piece
          : (piece.normalize("NFD").match(this.#order.elements) ?? [])) {
        const levels = this.#levels.get(element) ?? this.#makeLevels(element);
        // The accents of ignored punctuation are ignored with it.
        if (ignorePunctuation && levels[0])
          isAfterIgnored = levels[0].slice(0, 2) <= letterKey(this.#order.lastPunctuation);
        if (isAfterIgnored) continue;
        letters += levels[0];
        accents += levels[1];
        variants += levels[2];
      }
      if (isNumber) {
        const digits = piece.replace(/^0+/, "");
        letters += letterKey(digits.length) + digits;
      }
    }
    if (this.#hasBackwardAccents) accents = accents.split("").reverse().join("");
    let key = letters;
    if (sensitivity === "accent" || sensitivity === "variant") key += `\0${accents}`;
    if (sensitivity === "case" || sensitivity === "variant") key += `\0${variants}`;
    if (this.#keys.size === MAX_KEYS) this.#keys.clear();
    this.#keys.set(text, key);
    return key;
  }

  /** @param {string} element */
  #makeLevels(element) {
    const { sensitivity, caseFirst } = this.#resolved;
    const weights = this.#order.sequences[element] ?? weightsOf(this.#order.name, element);
    const [variant, accent, ...letters] = weights;
    const accents = letters.map(() => PLAIN);
    if (accent) accents.splice(1, 0, unit(accent));
    const isLate = (element !== element.toLowerCase()) !== (caseFirst === "upper");
    const caseWeight = isLate ? 0x1000 : 1;
    const variants =
      sensitivity === "case"
        ? letters.map(() => unit(caseWeight))
        : accents.map((_, index) => unit((caseFirst === "false" ? 1 : caseWeight) + (index === 0 ? variant : 0)));
    /** @type {Levels} */
    const levels = [letters.map(letterKey).join(""), accents.join(""), variants.join("")];
    this.#levels.set(element, levels);
    return levels;
  }
}
