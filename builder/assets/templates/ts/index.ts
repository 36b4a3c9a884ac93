import { tool } from "toolcrib";
import * as z from "zod";

export const greet = tool(
  {
    description: "Greets a person by name.",
    input: z.object({ name: z.string().describe("Who to greet.") }),
    readOnly: true,
    idempotent: true,
  },
  ({ name }) => `Hello, ${name}!`,
);
