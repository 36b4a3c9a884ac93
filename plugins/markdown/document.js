// Parses a Markdown document into sections, each with its first and last line number.

import { Lexer, Marked } from "marked";

import { plainText } from "./text.js";

/** @typedef {{ level: number, title: string, path: string[], line: number, end: number }} Section */

/** Keeps a footnote as text. The parser would take `[^1]: Estimated.` for a link's address, and drop it. */
export const parser = new Marked({ tokenizer: { def: (text) => (/^ {0,3}\[\^/.test(text) ? undefined : false) } });

/** YAML front matter, which Markdown would parse as a rule and a heading. Its first key tells it from those. */
const YAML_MATTER =
  /^---[ \t]*\n(?=\n*(?:#.*\n)*(?:[^\s#:]+|"[^\n"]+"):|\w[\w ]*: )[^]*?\n(?:---|\.\.\.)[ \t]*(?=\n|$)/;
const TOML_MATTER = /^\+\+\+[ \t]*\n[^]*?\n\+\+\+[ \t]*(?=\n|$)/;

/**
 * Returns the text with `\n` line endings. Front matter becomes empty lines, so that line numbers do not change.
 * @param {string} markdown
 */
export function body(markdown) {
  const text = markdown.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  const pattern = text.startsWith("+") ? TOML_MATTER : YAML_MATTER;
  return text.replace(pattern, (matter) => "\n".repeat(countLineEnds(matter)));
}

/**
 * Returns a section for each heading that is not inside a list or a quote. A section ends before the
 * next heading of the same or a higher level.
 * @param {string} text The result of `body`.
 * @returns {Section[]}
 */
export function sections(text) {
  const lexer = new Lexer(parser.defaults);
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
    for (const { level, content, before } of headingsIn(token)) {
      const first = line + countLineEnds(before);
      for (const section of open) if (section.level >= level) section.end = Math.max(section.line, first - 1);
      open = open.filter((section) => section.level < level);
      const title = plainText(lexer.inlineTokens(content)).replace(/\s*\n\s*/g, " ");
      const path = [...open.map((parent) => parent.title), title];
      const section = { level, title, path, line: first, end: lastLine };
      open.push(section);
      all.push(section);
    }
    line += countLineEnds(token.raw);
    offset = start + token.raw.length;
  }
  return all;
}

/**
 * Returns the headings of a block, each with the block's text before it. A README often has its title in HTML.
 * @param {import("marked").Token} token
 * @returns {{ level: number, content: string, before: string }[]}
 */
function headingsIn(token) {
  if (token.type === "heading") return [{ level: token.depth, content: token.text, before: "" }];
  if (token.type !== "html" || ("pre" in token && token.pre)) return [];
  return [...token.raw.matchAll(/<!--[^]*?(?:-->|$)|<h([1-6])(?:\s[^<>]*)?>([^]*?)<\/h\1>/gi)]
    .filter(([, level]) => level)
    .map(({ 1: level, 2: content = "", index }) => ({
      level: Number(level),
      content,
      before: token.raw.slice(0, index),
    }));
}

/** @param {string} text */
function countLineEnds(text) {
  return text.split("\n").length - 1;
}
