import { tool } from "toolcrib";

export const greet = tool(
  {
    description: "Greets a person by name.",
    input: {
      type: "object",
      properties: { name: { type: "string", description: "Who to greet." } },
      required: ["name"],
      additionalProperties: false,
    },
    readOnly: true,
    idempotent: true,
  },
  ({ name }) => `Hello, ${name}!`,
);
