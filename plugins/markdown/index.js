// Lets a model read a long document by its structure: see the outline, then take only what it needs.

import { Marked, lexer, walkTokens } from "marked";
import { ToolError, tool } from "toolcrib";

import { body, plainText, sections } from "./document.js";

/** @import { MarkedToken } from "marked" */

const markdown = /** @type {const} */ ({ type: "string", description: "The document, in GitHub's Markdown." });
const traits = { readOnly: true, idempotent: true, capabilities: ["markdown"] };

export const markdown_outline = tool(
  {
    description: "Lists a Markdown document's headings, with the lines and the number of words under each.",
    input: {
      type: "object",
      properties: {
        markdown,
        depth: { type: "integer", minimum: 1, maximum: 6, default: 6, description: "The deepest level to list." },
      },
      required: ["markdown"],
      additionalProperties: false,
    },
    ...traits,
  },
  ({ markdown, depth }) => {
    const text = body(markdown);
    const lines = text.split("\n");
    const headings = sections(text)
      .filter(({ level }) => level <= depth)
      .map(({ level, title, line, end }) => {
        const words = lines.slice(line, end).join("\n").match(/\S+/g)?.length ?? 0;
        return { level, title, line, end, words };
      });
    return { headings };
  },
);

export const markdown_section = tool(
  {
    description: "Returns one section of a Markdown document as it is written, with its subsections.",
    input: {
      type: "object",
      properties: {
        markdown,
        heading: {
          type: ["string", "integer"],
          description:
            'The title (case-insensitive), a path such as "Install > Linux", or the line number of the heading.',
        },
      },
      required: ["markdown", "heading"],
      additionalProperties: false,
    },
    ...traits,
  },
  ({ markdown, heading }) => {
    const text = body(markdown);
    const all = sections(text);
    const wanted = ` > ${String(heading).trim().replace(/^#+ +/, "")}`.toLowerCase();
    const named = all.filter(({ path }) => ` > ${path.join(" > ")}`.toLowerCase().endsWith(wanted));
    const found = typeof heading === "string" && named.length > 0 ? named : all.filter(({ line }) => line === +heading);

    const [section] = found;
    if (!section || found.length > 1) {
      const choices = (section ? found : all).map(({ path, line }) => ({ heading: path.join(" > "), line }));
      const problem = section ? `${found.length} sections match` : "no section matches";
      throw new ToolError(`${problem} ${JSON.stringify(heading)}`, { data: { choices } });
    }
    return text
      .split("\n")
      .slice(section.line - 1, section.end)
      .join("\n")
      .trimEnd();
  },
);

/** @type {Record<"links" | "code" | "tables" | "tasks", (token: MarkedToken) => object | false>} */
const EXTRACTORS = {
  links: (token) =>
    (token.type === "link" || token.type === "image") && {
      text: plainText(token.tokens),
      url: token.href,
      image: token.type === "image",
    },
  code: (token) => token.type === "code" && { language: token.lang?.split(/\s/)[0] || null, code: token.text },
  tables: (token) =>
    token.type === "table" && {
      columns: token.header.map((cell) => plainText(cell.tokens)),
      rows: token.rows.map((row) => row.map((cell) => plainText(cell.tokens))),
    },
  tasks: (token) =>
    token.type === "list_item" && token.task && { text: plainText(token.tokens).trim(), done: token.checked === true },
};

export const markdown_extract = tool(
  {
    description: "Returns all of a Markdown document's links, code blocks, tables or task-list items as data.",
    input: {
      type: "object",
      properties: { markdown, kind: { type: "string", enum: ["links", "code", "tables", "tasks"] } },
      required: ["markdown", "kind"],
      additionalProperties: false,
    },
    ...traits,
  },
  ({ markdown, kind }) => {
    /** @type {object[]} */
    const found = [];
    walkTokens(lexer(body(markdown)), (token) => {
      const item = EXTRACTORS[kind](/** @type {MarkedToken} */ (token));
      if (item) found.push(item);
    });
    return { [kind]: found };
  },
);

export const markdown_to_html = tool(
  {
    description: "Renders Markdown as an HTML fragment. The result is not sanitised: HTML in the document is kept.",
    input: { type: "object", properties: { markdown }, required: ["markdown"], additionalProperties: false },
    ...traits,
  },
  ({ markdown }) => new Marked().parse(body(markdown), { async: false }),
);

// Warm-up. The engine compiles a regular expression on first use, once for Latin-1 text and once for
// other text. The top level runs during the build, so rendering both here saves every call that work.
for (const word of ["plain", "漢字"]) {
  markdown_to_html({ markdown: `# ${word}\n\n- *${word}* __${word}__ ~~${word}~~ [${word}](a) \\* \`${word}\`` });
}
