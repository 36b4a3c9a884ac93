// A Markdown text as blocks and sections that know their lines.

import { Lexer } from "marked";

/** @import { MarkedToken, Token } from "marked" */
/** @typedef {{ level: number, title: string, path: string[], line: number, end: number }} Section */

/** Left in, YAML front matter reads as a rule and a heading. */
const FRONT_MATTER = /^---\n(?=[\w-]+:)[^]*?\n(?:---|\.\.\.)(?=\n|$)/;

/**
 * The text with plain line ends, and empty lines in place of its front matter.
 * @param {string} markdown
 */
export function body(markdown) {
  const text = markdown.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  return text.replace(FRONT_MATTER, (matter) => "\n".repeat(countLineEnds(matter)));
}

/**
 * The top-level sections, each running up to the next heading of its level or above.
 * @param {string} text From `body`.
 * @returns {Section[]}
 */
export function sections(text) {
  const lexer = new Lexer();
  const lastLine = countLineEnds(text.trimEnd()) + 1;
  /** @type {Section[]} */
  const all = [];
  /** @type {Section[]} */
  let open = [];
  let [offset, line] = [0, 1];

  // Only headings need their inline text parsed, which is most of the work of a full parse.
  for (const token of lexer.blockTokens(text, [])) {
    const start = Math.max(offset, text.indexOf(token.raw, offset));
    line += countLineEnds(text.slice(offset, start));
    if (token.type === "heading") {
      for (const section of open) if (section.level >= token.depth) section.end = line - 1;
      open = open.filter((section) => section.level < token.depth);
      const title = plainText(lexer.inlineTokens(token.text));
      const path = [...open.map((parent) => parent.title), title];
      const section = { level: token.depth, title, path, line, end: lastLine };
      open.push(section);
      all.push(section);
    }
    line += countLineEnds(token.raw);
    offset = start + token.raw.length;
  }
  return all;
}

/**
 * Inline content without its markup.
 * @param {Token[]} tokens
 * @returns {string}
 */
export function plainText(tokens) {
  const parts = /** @type {MarkedToken[]} */ (tokens).map((token) => {
    if (token.type === "html" || token.type === "list") return "";
    if (token.type === "br") return " ";
    if ("tokens" in token && token.tokens) return plainText(token.tokens);
    return "text" in token ? token.text : "";
  });
  return parts.join("");
}

/** @param {string} text */
function countLineEnds(text) {
  return text.split("\n").length - 1;
}
