// Mends methods whose answers differ from Node's, because the engine is built without Unicode's library.

/** Accents and punctuation that do not end a word. */
const IN_WORD = /[\u0300-\u036f'.:^`\xad\xb7\u2018\u2019]/;

/**
 * @param {string} text
 * @param {number} from
 * @param {1 | -1} step
 */
function isNextToLetter(text, from, step) {
  let at = from + step;
  while (IN_WORD.test(text[at] ?? "")) at += step;
  const character = text[at] ?? "";
  return character.toLowerCase() !== character.toUpperCase();
}

/** @type {(sigma: string, at: number, text: string) => string} A sigma has another form at the end of a word. */
const lowerSigma = (_, at, text) => (isNextToLetter(text, at, -1) && !isNextToLetter(text, at, 1) ? "ς" : "σ");

export function mendText() {
  const { toLowerCase } = String.prototype;
  String.prototype.toLowerCase = function () {
    const lower = toLowerCase.call(this);
    return lower.includes("σ") ? toLowerCase.call(`${this}`.replace(/Σ/g, lowerSigma)) : lower;
  };
  for (const name of /** @type {const} */ (["toString", "toTimeString"])) {
    const original = Date.prototype[name];
    Date.prototype[name] = function () {
      return original.call(this).replace("(UTC)", "(Coordinated Universal Time)");
    };
  }
}
