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

test("the outline has each heading's lines, and skips front matter and code", () => {
  const { headings } = markdown_outline({ markdown });
  assert.deepEqual(
    headings.map(({ level, title, line, end }) => [level, title, line, end]),
    [
      [1, "The guide", 4, 29],
      [2, "Install", 10, 21],
      [3, "Linux", 16, 21],
      [2, "Use", 22, 29],
      [3, "Linux", 25, 29],
    ],
  );
  assert.deepEqual(markdown_outline({ markdown: markdown.replaceAll("\n", "\r\n") }), { headings });
});

test("the outline stops at a depth, and counts the words of deeper sections", () => {
  assert.deepEqual(markdown_outline({ markdown: "# A\none two\n## B\nthree", depth: 1 }).headings, [
    { level: 1, title: "A", line: 1, end: 4, words: 5 },
  ]);
  assert.deepEqual(markdown_outline({ markdown: "" }).headings, []);
});

test("a section is found by title, path or line", () => {
  assert.match(markdown_section({ markdown, heading: "## install" }), /^## Install\n[^]*- No task$/);
  for (const heading of ["Use > Linux", 25, "25"]) {
    assert.match(markdown_section({ markdown, heading }), /^### Linux\n\n\| flag/);
  }
});

test("an ambiguous or unknown heading is an error that lists the choices", async () => {
  const host = new TestHost();
  await assert.rejects(host.call(markdown_section, { markdown, heading: "linux" }), (error) => {
    assert.deepEqual(Object(error).output.data.choices, [
      { heading: "The guide > Install > Linux", line: 16 },
      { heading: "The guide > Use > Linux", line: 25 },
    ]);
    return true;
  });
  await assert.rejects(host.call(markdown_section, { markdown, heading: "Mac" }), /no section matches "Mac"/);
});

test("links, code, tables and tasks come out as data", () => {
  assert.deepEqual(markdown_extract({ markdown, kind: "links" }).links, [
    { text: "the site", url: "https://example.com", image: false },
    { text: "a map", url: "map.png", image: true },
  ]);
  assert.deepEqual(markdown_extract({ markdown, kind: "code" }).code, [{ language: "sh", code: "# not a heading" }]);
  assert.deepEqual(markdown_extract({ markdown, kind: "tables" }).tables, [
    { columns: ["flag", "effect"], rows: [["-v", "says more"]] },
  ]);
  assert.deepEqual(markdown_extract({ markdown, kind: "tasks" }).tasks, [
    { text: "Unpack it", done: true },
    { text: "Check it", done: false },
  ]);
});

test("rendering follows GitHub's dialect", () => {
  assert.equal(markdown_to_html({ markdown: "~~é~~ *«ü»*" }), "<p><del>é</del> <em>«ü»</em></p>\n");
});
