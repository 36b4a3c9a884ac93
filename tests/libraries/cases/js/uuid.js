import { parse, v3, v4, v5, v7, validate, version } from "uuid";
import { tool } from "toolcrib";

export const run = tool({ description: "Makes identifiers from names, from random bytes and from the time." }, () => {
  const random = Array.from({ length: 100 }, () => v4());
  const ordered = Array.from({ length: 100 }, () => v7());
  return {
    named: [v3("bücher.example", v3.DNS), v5("https://example.com/ä", v5.URL)],
    bytes: [...parse(v5("example.com", v5.DNS))],
    random: [new Set(random).size, random.every(validate), version(random[0])],
    ordered: ordered.join() === ordered.toSorted().join(),
  };
});
