// Lets a model read a long document by its structure: see the outline, then take only what it needs.

import { ToolError, tool } from "toolcrib";

import { body, parser, sections } from "./document.js";
import { extract } from "./extract.js";
import { FOLDER, readDocument } from "./source.js";

const source = /** @type {const} */ ({
  markdown: { type: "string", description: "The document, in GitHub's Markdown." },
  file: { type: "string", description: "The document's path, instead of `markdown`." },
});
const traits = {
  readOnly: true,
  idempotent: true,
  // A file can change between two calls with the same arguments.
  noCache: true,
  capabilities: ["markdown"],
  needs: { dirs: [{ guest: FOLDER }] },
};

export const markdown_outline = tool(
  {
    description: "Lists a Markdown document's headings, with the lines and the number of words under each.",
    input: {
      type: "object",
      properties: {
        ...source,
        depth: { type: "integer", minimum: 1, maximum: 6, default: 6, description: "The deepest level to list." },
      },
      additionalProperties: false,
    },
    ...traits,
  },
  async ({ depth, ...args }) => {
    const text = body(await readDocument(args));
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

/** Hides the differences that a reader of two titles does not see. @param {string} title */
const comparable = (title) => title.toLowerCase().replace(/\s+/g, " ").replace(/[‘’]/g, "'").replace(/[“”]/g, '"');

export const markdown_section = tool(
  {
    description: "Returns one section of a Markdown document as it is written, with its subsections.",
    input: {
      type: "object",
      properties: {
        ...source,
        heading: {
          type: ["string", "integer"],
          description:
            'The title (case-insensitive), a path such as "Install > Linux", or the line number of the heading.',
        },
      },
      required: ["heading"],
      additionalProperties: false,
    },
    ...traits,
  },
  async ({ heading, ...args }) => {
    const markdown = await readDocument(args);
    const all = sections(body(markdown));
    const wanted = ` > ${comparable(String(heading).trim().replace(/^#+ +/, ""))}`;
    const named = all.filter(({ path }) => ` > ${comparable(path.join(" > "))}`.endsWith(wanted));
    const found = typeof heading === "string" && named.length > 0 ? named : all.filter(({ line }) => line === +heading);

    const [section] = found;
    if (!section || found.length > 1) {
      const choices = (section ? found : all).map(({ path, line }) => ({ heading: path.join(" > "), line }));
      const problem = section ? `${found.length} sections match` : "no section matches";
      throw new ToolError(`${problem} ${JSON.stringify(heading)}`, { data: { choices } });
    }
    // Each line keeps its own ending, so that the section can be found in the file again.
    const lines = markdown.replace(/^\uFEFF/, "").match(/[^\r\n]*(?:\r\n?|\n|$)/g) ?? [];
    return lines
      .slice(section.line - 1, section.end)
      .join("")
      .trimEnd();
  },
);

export const markdown_extract = tool(
  {
    description: "Returns all of a Markdown document's links, code blocks, tables or task-list items as data.",
    input: {
      type: "object",
      properties: { ...source, kind: { type: "string", enum: ["links", "code", "tables", "tasks"] } },
      required: ["kind"],
      additionalProperties: false,
    },
    ...traits,
  },
  async ({ kind, ...args }) => ({ [kind]: extract(body(await readDocument(args)), kind) }),
);

/** @param {string} markdown */
const render = (markdown) => parser.parse(body(markdown), { async: false });

export const markdown_to_html = tool(
  {
    description: "Renders Markdown as an HTML fragment. The result is not sanitised: HTML in the document is kept.",
    input: { type: "object", properties: source, additionalProperties: false },
    ...traits,
  },
  async (args) => render(await readDocument(args)),
);

// Warm-up. The engine compiles a regular expression on first use, once for Latin-1 text and once for
// other text. The top level runs during the build, so rendering both here saves every call that work.
for (const word of ["plain", "漢字"]) {
  render(`# ${word}\n\n- *${word}* __${word}__ ~~${word}~~ [${word}](a) \\* \`${word}\``);
}
