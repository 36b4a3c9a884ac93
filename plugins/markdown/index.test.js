import assert from "node:assert/strict";
import { test } from "node:test";

import { TestHost } from "toolcrib/testing";

import { markdown_extract, markdown_outline, markdown_section, markdown_to_html } from "./index.js";

const markdown = `---
title: Guide
---
# The *guide*

See [the site][home] and ![a map](map.png).

[home]: https://example.com

## Install

\`\`\`sh title
# not a heading
\`\`\`

### Linux

- [x] Unpack **it**
  - [ ] Check it
- No task

Use
---

### Linux

| flag | effect |
| --- | --- |
| \`-v\` | says more |
`;

const host = new TestHost();
/** @param {{ markdown: string, depth?: number }} args */
const outline = async (args) => (await host.call(markdown_outline, args)).data?.headings;
/** @param {string | number} heading */
const section = async (heading) => String((await host.call(markdown_section, { markdown, heading })).message);
/** @param {"links" | "code" | "tables" | "tasks"} kind */
const extract = async (kind) => (await host.call(markdown_extract, { markdown, kind })).data?.[kind];

test("the outline has each heading's lines, and skips front matter and code", async () => {
  const headings = await outline({ markdown });
  assert.deepEqual(
    headings?.map(({ level, title, line, end }) => [level, title, line, end]),
    [
      [1, "The guide", 4, 29],
      [2, "Install", 10, 21],
      [3, "Linux", 16, 21],
      [2, "Use", 22, 29],
      [3, "Linux", 25, 29],
    ],
  );
  assert.deepEqual(await outline({ markdown: markdown.replaceAll("\n", "\r\n") }), headings);
});

test("the outline stops at a depth, and counts the words of deeper sections", async () => {
  assert.deepEqual(await outline({ markdown: "# A\none two\n## B\nthree", depth: 1 }), [
    { level: 1, title: "A", line: 1, end: 4, words: 5 },
  ]);
  assert.deepEqual(await outline({ markdown: "" }), []);
});

test("a section is found by title, path or line", async () => {
  assert.match(await section("## install"), /^## Install\n[^]*- No task$/);
  for (const heading of ["Use > Linux", 25, "25"]) {
    assert.match(await section(heading), /^### Linux\n\n\| flag/);
  }
});

test("an ambiguous or unknown heading is an error that lists the choices", async () => {
  await assert.rejects(section("linux"), (error) => {
    assert.deepEqual(Object(error).output.data.choices, [
      { heading: "The guide > Install > Linux", line: 16 },
      { heading: "The guide > Use > Linux", line: 25 },
    ]);
    return true;
  });
  await assert.rejects(section("Mac"), /no section matches "Mac"/);
});

test("links, code, tables and tasks come out as data", async () => {
  assert.deepEqual(await extract("links"), [
    { text: "the site", url: "https://example.com", image: false },
    { text: "a map", url: "map.png", image: true },
  ]);
  assert.deepEqual(await extract("code"), [{ language: "sh", code: "# not a heading" }]);
  assert.deepEqual(await extract("tables"), [{ columns: ["flag", "effect"], rows: [["-v", "says more"]] }]);
  assert.deepEqual(await extract("tasks"), [
    { text: "Unpack it", done: true },
    { text: "Check it", done: false },
  ]);
});

test("rendering follows GitHub's dialect", async () => {
  const { message } = await host.call(markdown_to_html, { markdown: "~~é~~ *«ü»*" });
  assert.equal(message, "<p><del>é</del> <em>«ü»</em></p>\n");
});
