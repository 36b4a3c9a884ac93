import { tool } from "toolcrib";

export const others = Array.from({ length: 49 }, (_, index) =>
  tool(
    {
      name: `add_${index + 1}`,
      description: `Adds ${index + 1} to a number.`,
      input: { type: "object", properties: { value: { type: "number" } }, required: ["value"] },
    },
    ({ value }) => ({ sum: value + index + 1 }),
  ),
);

export const word_count = tool(
  {
    description: "Counts the words in a text.",
    input: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
  },
  ({ text }) => ({ words: text.match(/\S+/g)?.length ?? 0 }),
);
