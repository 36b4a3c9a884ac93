// Collects a document's links, code blocks, tables and tasks.

import { decodeHTMLStrict } from "entities/decode";
import { Lexer } from "marked";

import { parser } from "./document.js";
import { attribute, plainText } from "./text.js";

/** @import { MarkedToken, Token } from "marked" */
/** @typedef {"links" | "code" | "tables" | "tasks"} Kind */

/** @type {Record<Kind, (token: MarkedToken, siblings: Token[]) => object[]>} */
const EXTRACTORS = {
  links(token, siblings) {
    if (token.type === "html" && !token.block) return htmlLink(token, siblings);
    if (token.type === "html") return extractFrom(Lexer.lexInline(token.text).filter(isNotLink), "links");
    if (token.type !== "link" && token.type !== "image") return [];
    const url = /^!?\[/.test(token.raw) ? decodeHTMLStrict(token.href) : token.href;
    return [{ text: plainText([token]), url, image: token.type === "image" }];
  },
  code: (token) => (token.type === "code" ? [{ language: token.lang?.split(/\s/)[0] || null, code: token.text }] : []),
  tables(token) {
    if (token.type !== "table") return [];
    const rows = token.rows.map((row) => row.map((cell) => plainText(cell.tokens)));
    return [{ columns: token.header.map((cell) => plainText(cell.tokens)), rows }];
  },
  tasks: (token) =>
    token.type === "list_item" && token.task ? [{ text: plainText(token.tokens), done: token.checked === true }] : [],
};

/** Inside a block of HTML, Markdown's links are only text. @param {Token} token */
const isNotLink = (token) => token.type !== "link" && token.type !== "image";

/**
 * @param {string} text The result of `body`.
 * @param {Kind} kind
 */
export const extract = (text, kind) => extractFrom(parser.lexer(text), kind);

/** @type {(tokens: Token[], kind: Kind) => object[]} */
const extractFrom = (tokens, kind) =>
  /** @type {MarkedToken[]} */ (tokens).flatMap((token) => {
    const inner = childrenOf(token).flatMap((children) => extractFrom(children, kind));
    return [...EXTRACTORS[kind](token, tokens), ...inner];
  });

/** @type {(token: MarkedToken) => Token[][]} */
function childrenOf(token) {
  if (token.type === "table") return [...token.header, ...token.rows.flat()].map((cell) => cell.tokens);
  if (token.type === "list") return [token.items];
  return "tokens" in token && token.tokens ? [token.tokens] : [];
}

/**
 * Returns the link or the image that an HTML tag starts, if it starts one.
 * @param {Token} tag
 * @param {Token[]} siblings
 */
function htmlLink(tag, siblings) {
  const image = /^<img\s/i.test(tag.raw);
  const url = (image || /^<a\s/i.test(tag.raw)) && attribute(tag.raw, image ? "src" : "href");
  if (!url) return [];
  if (image) return [{ text: attribute(tag.raw, "alt") ?? "", url, image }];
  const rest = siblings.slice(siblings.indexOf(tag) + 1);
  const end = rest.findIndex(({ raw }) => /^<\/a\s*>/i.test(raw));
  return [{ text: plainText(end < 0 ? rest : rest.slice(0, end)), url, image }];
}
