import * as z from "zod";
import { tool } from "toolcrib";

const Line = z.object({
  sku: z
    .string()
    .trim()
    .toUpperCase()
    .regex(/^[A-Z]{3}-\d+$/),
  count: z.int().min(1).default(1),
});
const Order = z.strictObject({
  email: z.email(),
  shop: z.url(),
  placed: z.iso.datetime({ offset: true }),
  name: z.string().normalize(),
  lines: z.array(Line).nonempty(),
});

export const run = tool({ description: "Parses nested objects, and gives their errors and JSON Schema." }, () => {
  const good = {
    email: "ada@example.com",
    shop: "https://bücher.example/a",
    placed: "2024-02-29T12:00:00+05:30",
    name: "Zoe\u0308",
    lines: [{ sku: " abc-1 " }],
  };
  const bad = { ...good, email: "ada@", shop: "nowhere", lines: [{ sku: "x", count: 0.5 }], extra: 1 };
  return {
    order: Order.parse(good),
    errors: z.prettifyError(Order.safeParse(bad).error),
    schema: z.toJSONSchema(Order),
  };
});
