// Records a locale's sort order as weights, by asking Node's collators how texts compare.
// `src/intl/collator.js` describes the result.

import { PAGE_SIZE } from "../../src/intl/layout.js";

/** @import { CollatorData, Weights } from "../../src/intl/collator.js" */
/** @typedef {(a: string, b: string) => number} Compare */

/** Is ignored, but keeps its neighbours from sorting as one letter. */
const BREAK = "\u034f";
/** Sorts after every letter. */
const LAST = "\uffff";
/** The room between two accents' weights, for letters such as "ø" whose accent is no character. */
const ACCENT_GAP = 64;
/** The most letters that one character sorts as. An Arabic ligature has that many. */
const MAX_LETTERS = 18;

/** A locale with its own order has Latin, Greek, Cyrillic, punctuation, symbols and emoji, besides its own script. */
const SHARED = "\\0-\\u052f\\u1e00-\\u2bff\\u3000-\\u303f\\ufe00-\\ufe0f\\uff00-\\uff60\\p{Emoji}\\p{Emoji_Component}";
/** @type {Record<string, string | undefined>} */
const SCRIPTS = {
  Hans: "\\p{scx=Han}",
  Hant: "\\p{scx=Han}",
  Jpan: "\\p{scx=Han}\\p{scx=Hira}\\p{scx=Kana}",
  Kore: "\\p{scx=Hang}",
};

/** @type {string[] | undefined} */
let assigned;

/** @param {string} locale "root" has every character but the Han outside the Basic Multilingual Plane. */
function charactersOf(locale) {
  const points = () => Array.from({ length: 0x21000 }, (_, index) => (index < 0x20000 ? index : index + 0xc0000));
  assigned ??= points()
    .map((point) => String.fromCodePoint(point))
    .filter((text) => !/[\p{Cn}\p{Co}\p{Cs}]/u.test(text));
  if (locale === "root") return assigned;
  const { script = "Latn" } = new Intl.Locale(locale).maximize();
  const wanted = new RegExp(`[${SHARED}${SCRIPTS[script] ?? `\\p{scx=${script}}`}]`, "u");
  return assigned.filter((character) => wanted.test(character));
}

/** @type {(locale: string, sensitivity: "base" | "accent" | "variant") => Compare} */
const comparer = (locale, sensitivity) =>
  new Intl.Collator(locale === "root" ? "en" : locale, { sensitivity, caseFirst: "false", ignorePunctuation: false })
    .compare;

/**
 * Returns the sequences that sort differently from their parts, such as "ch" in Czech.
 *
 * @param {string[]} characters
 * @param {Compare} compare
 */
function findSequences(characters, compare) {
  /** @type {(first: RegExp, second: RegExp) => string[]} */
  const pairs = (first, second) => {
    const seconds = characters.filter((character) => second.test(character));
    return characters.filter((character) => first.test(character)).flatMap((a) => seconds.map((b) => a + b));
  };
  const isSequence = (/** @type {string} */ text) => {
    const parts = [...text];
    return parts.slice(1).every((_, at) => compare(text, parts.toSpliced(at + 1, 0, BREAK).join("")) !== 0);
  };
  const decomposed = (/** @type {string[]} */ texts) => [...new Set(texts.map((text) => text.normalize("NFD")))];
  const candidates = [
    ...characters.filter((character) => !/[가-힣]/.test(character)),
    ...pairs(/[a-zA-Z]/, /[\u0300-\u0328a-zA-ZžŽ·]/),
    ...pairs(/[เ-ไເ-ໄ]/, /[ก-ฮກ-ຮ]/),
    ...pairs(/[ぁ-ゖァ-ヺ]/, /[ーゝヽ]/),
  ];
  const found = decomposed(candidates).filter((text) => [...text].length > 1 && isSequence(text));
  // Hungarian has "dzs", and writes a long "cs" as "ccs".
  const letters = characters.filter((character) => /[a-zA-Z]/.test(character));
  const longer = found
    .filter((text) => /^[a-z]+$/i.test(text))
    .flatMap((text) => letters.flatMap((letter) => [letter + text, text + letter]));
  return [...found, ...decomposed(longer).filter(isSequence)];
}

/**
 * Splits a sorted list into runs that compare as equal.
 *
 * @param {string[]} sorted
 * @param {Compare} compare
 */
function runs(sorted, compare) {
  /** @type {[string, ...string[]][]} */
  const result = [];
  for (const text of sorted) {
    const last = result.at(-1);
    if (last && compare(last[0], text) === 0) last.push(text);
    else result.push([text]);
  }
  return result;
}

/**
 * Returns the index of the last item that passes, or -1. Those that pass must come first.
 *
 * @template T
 * @param {T[]} items
 * @param {(item: T) => boolean} passes
 */
function lastPassing(items, passes) {
  let [low, high] = [-1, items.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (passes(/** @type {T} */ (items[middle]))) low = middle;
    else high = middle - 1;
  }
  return low;
}

/**
 * Weighs each text by spelling it with plain letters and an accent: "ǽ" as "a", an accent and "e".
 *
 * @param {string} locale
 * @param {string[]} texts
 */
function weigh(locale, texts) {
  const [byLetter, byAccent, byVariant] = [
    comparer(locale, "base"),
    comparer(locale, "accent"),
    comparer(locale, "variant"),
  ];
  const [marks = [], ...groups] = runs(["", ...texts].sort(byVariant), byLetter);
  /** @type {Map<string, Weights | []>} */
  const weights = new Map();
  const accentRuns = runs(marks, byAccent);
  accentRuns.forEach((run, rank) => run.forEach((mark) => weights.set(mark, rank ? [0, rank * ACCENT_GAP] : [])));
  const accents = accentRuns.map(([mark]) => mark);

  /** @type {typeof groups} The groups that are one letter, and do not sort as several. */
  const letters = [];
  const starts = groups.map((group) => {
    const last = letters.at(-1);
    if (!last || byLetter(group[0], last[0] + LAST) > 0) letters.push(group);
    return letters.length - 1;
  });

  groups.forEach((group, index) => {
    const ranks = [starts[index] ?? 0];
    const letter = letters[ranks[0] ?? 0] ?? group;
    let rest = "";
    while (ranks.length < MAX_LETTERS && letter !== group && byLetter(letter[0] + rest, group[0]) < 0) {
      const next = lastPassing(letters, ([text]) => byLetter(letter[0] + rest + BREAK + text, group[0]) <= 0);
      ranks.push(Math.max(next, 0));
      rest += BREAK + letters[Math.max(next, 0)]?.[0];
    }
    const variants = runs(runs(letter, byAccent)[0] ?? [], byVariant).map(([text]) => text);
    /** @type {(first: string, accent?: string) => string} */
    const spell = (first, accent = "") => first + BREAK + accent + rest;
    runs(group, byAccent).forEach((run, position) => {
      const isPlain = letter === group && position === 0;
      const rank = isPlain
        ? 0
        : Math.max(
            0,
            lastPassing(accents, (mark) => byAccent(spell(letter[0], mark), run[0]) <= 0),
          );
      const isExact = isPlain || byAccent(spell(letter[0], accents[rank]), run[0]) === 0;
      const accent = rank * ACCENT_GAP + (isExact ? 0 : Math.min(position + 2, ACCENT_GAP - 1));
      runs(run, byVariant).forEach((same, place) => {
        const order = (/** @type {string} */ first) => byVariant(spell(first, accents[rank]), same[0]);
        const near =
          isPlain || !isExact
            ? place
            : Math.max(
                0,
                lastPassing(variants, (first) => order(first) <= 0),
              );
        const variant = 2 * near + (isPlain || !isExact || order(variants[near] ?? "") === 0 ? 0 : 1);
        for (const text of same) weights.set(text, [variant, accent, ...ranks]);
      });
    });
  });
  return weights;
}

/**
 * Returns the packs of one sort order.
 *
 * @param {string} name "root", or a locale.
 * @returns {Record<string, unknown>}
 */
export function orderPacks(name) {
  const characters = charactersOf(name);
  const sequences = findSequences(characters, comparer(name, "variant"));
  const singles = characters.filter((character) => character.normalize("NFD") === character);
  const weights = weigh(name, [...singles, ...sequences]);

  const withoutPunctuation = new Intl.Collator(name === "root" ? "en" : name, { ignorePunctuation: true }).compare;
  const punctuation = singles.filter((character) => withoutPunctuation(character, "") === 0);
  const lastPunctuation = Math.max(...punctuation.map((character) => weights.get(character)?.[2] ?? 0));
  const order = {
    name,
    lastPunctuation,
    sequences: Object.fromEntries(sequences.map((text) => [text, weights.get(text)])),
  };

  /** @type {Record<string, unknown[]>} */
  const pages = {};
  let previous = 0;
  for (const character of singles) {
    const point = character.codePointAt(0) ?? 0;
    const key = `order/${name}/${Math.floor(point / PAGE_SIZE)}`;
    if (!pages[key]) previous = 0;
    const entry = weights.get(character) ?? [];
    const isPlain = entry.length === 3 && entry[0] === 0 && entry[1] === 0;
    (pages[key] ??= [])[point % PAGE_SIZE] = isPlain ? -previous + (previous = Number(entry[2])) : entry;
  }
  return { [`order/${name}`]: order, ...pages };
}

/**
 * @param {string} locale
 * @returns {CollatorData}
 */
export function collatorData(locale) {
  const [own, root] = [comparer(locale, "variant"), comparer("root", "variant")];
  const characters = charactersOf(locale);
  const sorted = [...characters, ...findSequences(characters, own)].sort(root);
  const isRoot = sorted.every(
    (text, index) => own(sorted[index - 1] ?? "", text) === root(sorted[index - 1] ?? "", text),
  );
  const { caseFirst, ignorePunctuation, locale: resolved } = new Intl.Collator(locale).resolvedOptions();
  // Regions share their language's order.
  const { language, script } = new Intl.Locale(locale);
  const order = isRoot ? "root" : [language, script].filter(Boolean).join("-");
  return {
    order,
    parent: resolved === locale ? undefined : resolved,
    caseFirst,
    ignorePunctuation,
    hasBackwardAccents: own("côte", "coté") < 0,
  };
}
