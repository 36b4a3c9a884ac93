import { marked } from "marked";
import { tool } from "toolcrib";

const TEXT = `# Release *notes*

1. Faster start: see [the guide][guide] &copy; or www.example.com/ü
2. ~~Slower~~ \`builds <fast>\`
   > A **nested _quote_**, «*quoted*»

- [x] done
- [ ] open

| name | size |
| :--- | ---: |
| core | 12 |

[guide]: https://example.com/ä?q=1 "Guide"
`;

export const run = tool({ description: "Renders Markdown with tables, task lists and references." }, () => {
  return { html: marked.parse(TEXT), tokens: marked.lexer(TEXT).map((token) => token.type) };
});
