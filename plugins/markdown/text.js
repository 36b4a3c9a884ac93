// Turns tokens into text. Markup that only decorates is dropped, and markup that changes the meaning is kept.

import { decodeHTMLStrict } from "entities/decode";

/** @import { MarkedToken, Token } from "marked" */

/** The tags that can go without changing the meaning. Others stay, such as `sup`, `del`, or `T` in `Vec<T>`. */
const DECORATION =
  /^<\/?(?:a|abbr|b|big|center|cite|code|div|em|font|i|kbd|mark|p|samp|small|span|strong|tt|u|wbr)(?=[\s/>])/i;
/** A style can strike text through, raise it or hide it. */
const MEANINGFUL_STYLE = /line-through|vertical-align|display:\s*none|\shidden\b/i;
const TAG_OR_COMMENT = /<!--[^]*?-->|<\/?[a-z][^<>]*>/gi;

/**
 * Returns the text of inline tokens, or of a list item's blocks without its nested lists.
 * @param {Token[]} tokens
 */
export function plainText(tokens) {
  /** For each open tag that may be decoration, whether it was kept. @type {boolean[]} */
  const kept = [];

  /** @param {string} tag */
  function tagText(tag) {
    if (tag.startsWith("<!--")) return "";
    if (/^<br\b/i.test(tag)) return "\n";
    if (/^<img\b/i.test(tag)) return attribute(tag, "alt") ?? tag;
    if (!DECORATION.test(tag)) return tag;
    if (tag.startsWith("</")) return kept.pop() ? tag : "";
    kept.push(MEANINGFUL_STYLE.test(tag));
    return kept.at(-1) ? tag : "";
  }

  /** @type {(tokens: Token[]) => string} */
  const join = (tokens) => /** @type {MarkedToken[]} */ (tokens).map(tokenText).join("");

  /** @type {(token: MarkedToken) => string} */
  function tokenText(token) {
    if (token.type === "html") return decodeHTMLStrict(token.text.replace(TAG_OR_COMMENT, tagText));
    if (token.type === "list") return "";
    if (token.type === "br") return " ";
    if (token.type === "space") return "\n";
    // The tildes stay as they are written, because one on each side may mean a subscript, as in H~2~O.
    if (token.type === "del") return join(token.tokens).replace(/^|$/g, token.raw.startsWith("~~") ? "~~" : "~");
    if (token.type === "code" || token.type === "blockquote" || token.type === "table") return `\n${token.raw}`;
    if (token.type === "link" && !token.raw.startsWith("[")) return token.text;
    if ("tokens" in token && token.tokens) return join(token.tokens);
    if (token.type === "text") return decodeHTMLStrict(token.raw);
    return "text" in token ? token.text : "";
  }

  return join(tokens).trim();
}

/**
 * Returns the value of an attribute in an opening tag.
 * @param {string} tag
 * @param {string} name
 */
export function attribute(tag, name) {
  const attributes = tag.matchAll(/\s([^\s=]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))/g);
  const found = [...attributes].find((parts) => parts[1]?.toLowerCase() === name);
  return found && decodeHTMLStrict(found[2] ?? found[3] ?? found[4] ?? "");
}
