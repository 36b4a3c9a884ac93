import { dump, load, loadAll } from "js-yaml";
import { tool } from "toolcrib";

const TEXT = `
defaults: &defaults {retries: 3, ratio: 1.5e+3, enabled: true, mask: 0x1F}
jobs:
  - settings: *defaults
    name: "Zürich \\u2603"
    script: |
      make
      make test
    note: >-
      folded
      text
---
[~, !!str 12, 2024-02-29]
`;

export const run = tool(
  { description: "Loads and dumps documents with anchors and tags, and reports a syntax error." },
  () => {
    const documents = loadAll(TEXT);
    let failure;
    try {
      load("a: [1, 2\nb: 3");
    } catch (error) {
      failure = error.message;
    }
    return { documents, dumped: dump(documents), failure };
  },
);
