// Parses a Markdown document into sections, each with its first and last line number.

import { Lexer } from "marked";

/** @import { MarkedToken, Token } from "marked" */
/** @typedef {{ level: number, title: string, path: string[], line: number, end: number }} Section */

/** YAML front matter, which Markdown would otherwise parse as a horizontal rule and a heading. */
const FRONT_MATTER = /^---\n(?=[\w-]+:)[^]*?\n(?:---|\.\.\.)(?=\n|$)/;

/**
 * Returns the text with `\n` line endings. Front matter becomes empty lines, so that line numbers do not change.
 * @param {string} markdown
 */
export function body(markdown) {
  const text = markdown.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  return text.replace(FRONT_MATTER, (matter) => "\n".repeat(countLineEnds(matter)));
}

/**
 * Returns a section for each heading that is not inside a list or a quote. A section ends before the
 * next heading of the same or a higher level.
 * @param {string} text The result of `body`.
 * @returns {Section[]}
 */
export function sections(text) {
  const lexer = new Lexer();
  const lastLine = countLineEnds(text.trimEnd()) + 1;
  /** @type {Section[]} */
  const all = [];
  /** @type {Section[]} */
  let open = [];
  let offset = 0;
  let line = 1;

  // Inline parsing is most of the work of a full parse, so it is done only for headings.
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
 * Returns the text of inline tokens, without their markup.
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
