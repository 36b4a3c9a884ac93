import assert from "node:assert/strict";
import { test } from "node:test";

import { tool } from "toolcrib";
import * as z from "zod";

const description = "A tool.";

const withDefaults = tool(
  {
    description,
    input: {
      type: "object",
      properties: {
        limit: { type: ["integer", "null"], default: 5 },
        tags: { type: "array", items: { type: "string" }, default: [] },
        style: { type: "object", properties: { bold: { type: "boolean", default: false } }, default: {} },
        rows: { type: "array", items: { type: "object", properties: { span: { type: "integer", default: 1 } } } },
      },
    },
  },
  (args) => {
    args.tags.push("seen");
    return args;
  },
);

test("a JSON Schema's defaults apply at every depth, and only to what is absent", () => {
  assert.deepEqual(withDefaults({ limit: null, rows: [{}, { span: 0 }] }), {
    limit: null,
    tags: ["seen"],
    style: { bold: false },
    rows: [{ span: 1 }, { span: 0 }],
  });
});

test("a call changes neither a default nor the caller's object", () => {
  const args = {};
  withDefaults(args);
  assert.deepEqual(withDefaults(args), { limit: 5, tags: ["seen"], style: { bold: false } });
  assert.deepEqual(args, {});
});

test("an argument may share a name with something that objects inherit", () => {
  const input = JSON.parse('{"properties":{"constructor":{"default":1},"__proto__":{"default":2}}}');
  const result = tool({ description, input: input as { type: "object" } }, (args) => JSON.stringify(args))();
  assert.equal(result, '{"constructor":1,"__proto__":2}');
});

test("a library's defaults and transforms apply", () => {
  const input = z.object({ words: z.string().transform((text) => text.split(" ")), by: z.string().default("-") });
  assert.equal(tool({ description, input }, ({ words, by }) => words.join(by))({ words: "a b" }), "a-b");
});

test("a failed refinement names the argument, and a long list is cut short", () => {
  const input = z.object({ list: z.array(z.number().refine((n) => n % 2 === 0, "must be even")) });
  const even = tool({ description, input }, () => "");
  assert.throws(() => even({ list: [2, 3] }), {
    name: "ToolError",
    message: "invalid arguments: list.1: must be even",
  });
  assert.throws(() => even({ list: Array(12).fill(1) }), /list\.9: must be even; and 2 more$/);
});

test("an async refinement is awaited", async () => {
  const input = z.object({ name: z.string().refine(async (name) => name !== "taken", "is taken") });
  const claim = tool({ description, input }, async ({ name }) => name);
  assert.equal(await claim({ name: "free" }), "free");
  await assert.rejects(claim({ name: "taken" }), /name: is taken/);
});
