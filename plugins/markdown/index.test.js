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
const extract = async (kind, text = markdown) =>
  (await host.call(markdown_extract, { markdown: text, kind })).data?.[kind];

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

test("front matter is skipped in each of its usual forms, and a rule is not taken for it", async () => {
  for (const matter of ["---\n# Note\ntitle: A\n---", "--- \n\nmy.título: A\n--- ", '+++\n# Note\ntitle = "A"\n+++']) {
    const headings = await outline({ markdown: `\uFEFF${matter}\n# B`.replaceAll("\n", "\r\n") });
    assert.deepEqual(headings, [{ level: 1, title: "B", line: 5, end: 5, words: 0 }], matter);
  }
  assert.equal((await outline({ markdown: "---\n\n# Slide\n\nNote: one\n\n---\n" }))?.[0]?.title, "Slide");
});

test("markup that changes the meaning stays in titles, cells and tasks", async () => {
  for (const [written, text = written] of [
    ["~~$10~~ **$8**", "~~$10~~ $8"],
    ["10<sup>2</sup> m<sub>x</sub> H~2~O"],
    ["<del>yes</del> <s>no</s> Vec<T>"],
    [
      '<span style="text-decoration: line-through">a</span> <b>b</b>',
      '<span style="text-decoration: line-through">a</span> b',
    ],
    ['<a name="x"></a> Q&amp;A &lt;5 &#163;1 `&amp;` <!-- hidden -->', "Q&A <5 £1 &amp;"],
    ['<img src="tick.png" alt="yes"> &amp;lt;', "yes &lt;"],
  ]) {
    const markdown = `# ${written}\n\n| a |\n| - |\n| ${written} |\n\n- [ ] ${written}`;
    assert.equal((await outline({ markdown }))?.[0]?.title, text);
    assert.deepEqual(await extract("tables", markdown), [{ columns: ["a"], rows: [[text]] }]);
    assert.deepEqual(await extract("tasks", markdown), [{ text, done: false }]);
  }
});

test("line breaks and paragraphs do not run together", async () => {
  assert.deepEqual(await extract("tables", "| a |\n| - |\n| 1<br>2 |"), [{ columns: ["a"], rows: [["1\n2"]] }]);
  assert.deepEqual(await extract("tasks", "- [x] 1\n\n  2"), [{ text: "1\n2", done: true }]);
});

test("headings, links and images in HTML count", async () => {
  const markdown = `<div>
<!-- <h1>Old</h1> -->
<h1 align="center">The <b>tool</b></h1>
<a href="a?b=1&amp;c=2"><img alt='Logo' src=logo.png></a> [not](one)
</div>

See <A HREF="b">the *docs*</A>.`;
  assert.deepEqual(await outline({ markdown }), [{ level: 1, title: "The tool", line: 3, end: 7, words: 10 }]);
  assert.deepEqual(await extract("links", markdown), [
    { text: "Logo", url: "a?b=1&c=2", image: false },
    { text: "Logo", url: "logo.png", image: true },
    { text: "the docs", url: "b", image: false },
  ]);
});

test("a section keeps its line endings, and its title need not be typed with the same spaces and quotes", async () => {
  const args = { markdown: "\uFEFF# What’s\u00a0new\r\n\r\nText\r\n# B\r\n", heading: "what's new" };
  assert.equal((await host.call(markdown_section, args)).message, "# What’s\u00a0new\r\n\r\nText");
});

test("the document comes from exactly one argument", async () => {
  await assert.rejects(host.call(markdown_to_html, {}), /give either `markdown`/);
  await assert.rejects(host.call(markdown_to_html, { markdown: "a", file: "a.md" }), /not both/);
});

test("a footnote is not taken for a link", async () => {
  const markdown = "5[^1]\n\n[^1]: Estimated.";
  assert.deepEqual(await extract("links", markdown), []);
  assert.equal((await host.call(markdown_to_html, { markdown })).message, "<p>5[^1]</p>\n<p>[^1]: Estimated.</p>\n");
});
