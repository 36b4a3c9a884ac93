import { tool } from "toolcrib";

export const word_count = tool(
  {
    description: "Counts the words in a text.",
    input: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
  },
  ({ text }) => ({ words: text.match(/\S+/g)?.length ?? 0 }),
);
