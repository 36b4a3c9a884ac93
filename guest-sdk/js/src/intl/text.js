// `normalize` and the case mappings of locales. They need no other part of `Intl`, which keeps them cheap.

/**
 * @typedef {object} Tables
 * @property {Record<string, string>} canonical The full canonical decomposition of each character that has one.
 * @property {Record<string, string>} compatible The full compatibility decomposition, where it is another.
 * @property {Record<string, number>} classes Numbers that are in the order of the marks' combining classes.
 * @property {Record<string, string>} composed The character that replaces each pair.
 */

const [SYLLABLES, SYLLABLE_COUNT] = [0xac00, 11172];
const [LEADS, LEAD_COUNT, VOWELS, VOWEL_COUNT, TAILS, TAIL_COUNT] = [0x1100, 19, 0x1161, 21, 0x11a7, 28];

/**
 * @param {object} owner
 * @param {Record<string, unknown>} members
 */
export function define(owner, members) {
  for (const [name, value] of Object.entries(members)) {
    Object.defineProperty(owner, name, { value, writable: true, configurable: true });
  }
}

/** @param {string} json The `Tables`, which are parsed only when a text needs them. */
export function installNormalize(json) {
  /** @type {Tables | undefined} */
  let tables;
  define(String.prototype, {
    normalize(form = "NFC") {
      if (!/^NFK?[CD]$/.test(form))
        throw new RangeError("The normalization form should be one of NFC, NFD, NFKC, NFKD.");
      const [isCompatible, isComposed] = [form.includes("K"), form.endsWith("C")];
      // Only a run of other characters can change, together with the ASCII character before it.
      return `${this}`.replace(form === "NFC" ? /[ -\u02ff]?[\u0300-\uffff]+/g : /[ -~]?[\xa0-\uffff]+/g, (run) => {
        tables ??= /** @type {Tables} */ (JSON.parse(json));
        const characters = decompose(run, tables, isCompatible);
        return (isComposed ? compose(characters, tables) : characters).join("");
      });
    },
  });
}

/**
 * @param {string} text
 * @param {Tables} tables
 * @param {boolean} isCompatible
 */
function decompose(text, { canonical, compatible, classes }, isCompatible) {
  /** @type {string[]} */
  const result = [];
  for (const character of text) {
    for (const part of (isCompatible && compatible[character]) || canonical[character] || splitSyllable(character)) {
      const order = classes[part];
      let index = result.length;
      while (order && (classes[result[index - 1] ?? ""] ?? 0) > order) index--;
      result.splice(index, 0, part);
    }
  }
  return result;
}

/**
 * @param {string[]} characters
 * @param {Tables} tables
 */
function compose(characters, { classes, composed }) {
  /** @type {string[]} */
  const result = [];
  let [starter, lastOrder] = [-1, 0];
  for (const character of characters) {
    const [base, order] = [result[starter], classes[character] ?? 0];
    const canReach = starter === result.length - 1 || lastOrder < order;
    const joined = base && canReach && (composed[base + character] ?? joinSyllable(base, character));
    if (joined) {
      result[starter] = joined;
      continue;
    }
    if (order === 0) starter = result.length;
    lastOrder = order;
    result.push(character);
  }
  return result;
}

/** @param {string} character Returned as it is unless it is a Hangul syllable. */
function splitSyllable(character) {
  const index = character.charCodeAt(0) - SYLLABLES;
  if (index < 0 || index >= SYLLABLE_COUNT) return character;
  const [open, tail] = [Math.floor(index / TAIL_COUNT), index % TAIL_COUNT];
  const start = String.fromCharCode(LEADS + Math.floor(open / VOWEL_COUNT), VOWELS + (open % VOWEL_COUNT));
  return tail ? start + String.fromCharCode(TAILS + tail) : start;
}

/**
 * @param {string} first
 * @param {string} second
 */
function joinSyllable(first, second) {
  const [lead, syllable] = [first.charCodeAt(0) - LEADS, first.charCodeAt(0) - SYLLABLES];
  const [vowel, tail] = [second.charCodeAt(0) - VOWELS, second.charCodeAt(0) - TAILS];
  if (lead >= 0 && lead < LEAD_COUNT && vowel >= 0 && vowel < VOWEL_COUNT) {
    return String.fromCharCode(SYLLABLES + (lead * VOWEL_COUNT + vowel) * TAIL_COUNT);
  }
  const isOpen = syllable >= 0 && syllable < SYLLABLE_COUNT && syllable % TAIL_COUNT === 0;
  return isOpen && tail > 0 && tail < TAIL_COUNT ? String.fromCharCode(SYLLABLES + syllable + tail) : undefined;
}

export function installCaseMappings() {
  define(String.prototype, {
    /** @param {Intl.LocalesArgument} locales */
    toLocaleLowerCase(locales) {
      let text = `${this}`;
      const language = languageOf(locales);
      if (language === "lt" && /[\u0300-\u036fÌÍĨ]/.test(text)) throw unsupportedCase(language);
      if (language === "tr" || language === "az") text = text.replace(/İ|I\u0307/g, "i").replaceAll("I", "ı");
      return text.toLowerCase();
    },
    /** @param {Intl.LocalesArgument} locales */
    toLocaleUpperCase(locales) {
      const [text, language] = [`${this}`, languageOf(locales)];
      if (language === "lt" && text.includes("\u0307")) throw unsupportedCase(language);
      if (language === "el" && /[\u0300-\u0390ΪΫά-ΰϊ-ώ\u1f00-\u1fff]/.test(text)) throw unsupportedCase(language);
      if (language === "hy" && text.includes("և")) throw unsupportedCase(language);
      return (language === "tr" || language === "az" ? text.replaceAll("i", "İ") : text).toUpperCase();
    },
  });
}

/** @param {Intl.LocalesArgument} locales */
const languageOf = (locales) => `${[locales].flat()[0] ?? "en"}`.toLowerCase().split("-")[0];

/** @param {string} language */
const unsupportedCase = (language) =>
  new RangeError(`a plugin lacks the rules of "${language}" for changing the case of accented letters`);

/** For a bundle that names `toLocaleString` but is not seen to call it. The engine's own ignores its arguments. */
export function refuseToLocaleString() {
  const toLocaleString = () => {
    throw new TypeError("the build left out toLocaleString, because it saw no call: write `value.toLocaleString(...)`");
  };
  for (const { prototype } of [Number, BigInt, Date]) define(prototype, { toLocaleString });
}
