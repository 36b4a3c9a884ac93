import assert from "node:assert/strict";
import { test } from "node:test";

import { tool, type ToolOptions } from "toolcrib";
import { definitions } from "toolcrib/testing";
import * as z from "zod";
import * as z3 from "zod/v3";

const description = "A tool.";
const make = (options: object = {}) => tool({ description, ...options }, () => "");

function define(options: Partial<ToolOptions>) {
  const [definition] = definitions({ sample: make(options) });
  assert.ok(definition);
  return definition;
}

test("tools are named by export or option, and listed in the order in which they were made", () => {
  const [zebra, renamed, listed] = [make(), make({ name: "other" }), make({ name: "listed" })];
  const exports = { alias: renamed, default: [listed], helper: () => "", limit: 3, renamed, zebra };
  assert.deepEqual(
    definitions(exports).map(({ name }) => name),
    ["zebra", "other", "listed"],
  );
});

test("a tool with no input takes no arguments", () => {
  const schema = { type: "object", properties: {}, additionalProperties: false };
  assert.deepEqual(define({}), { name: "sample", description, schema, metadata: {} });
});

test("a JSON Schema reaches the host as written", () => {
  const input = { type: "object", properties: { n: { type: "integer", minimum: 1 } }, "x-own": true };
  assert.deepEqual(define({ input }).schema, input);
});

test("a library's schema describes its input, and rejects unknown arguments unless it is a loose object", () => {
  const fields = { text: z.string().describe("Any.").transform(Number), flag: z.boolean().default(true) };
  assert.deepEqual(define({ input: z.object(fields) }).schema, {
    type: "object",
    properties: { text: { type: "string", description: "Any." }, flag: { type: "boolean", default: true } },
    required: ["text"],
    additionalProperties: false,
  });
  assert.deepEqual(define({ input: z.looseObject(fields) }).schema.additionalProperties, {});
});

test("a union of objects gets an object root", () => {
  const { schema } = define({ input: z.union([z.object({ a: z.string() }), z.object({ b: z.string() })]) });
  assert.deepEqual([schema.type, schema.anyOf?.length, schema.additionalProperties], ["object", 2, undefined]);
});

test("traits are renamed to the host's names, and extra traits are not", () => {
  const { metadata } = define({
    readOnly: true,
    destructive: false,
    cacheKeyArgs: ["city"],
    output: z.string(),
    needs: { hosts: ["example.com"], secrets: [{ fromEnv: "KEY", host: "example.com", header: "X-Key" }] },
    extra: { ownRole: "admin" },
  });
  assert.deepEqual(metadata, {
    read_only: true,
    destructive: false,
    cache_key_args: ["city"],
    output_schema: { type: "string" },
    needs: { hosts: ["example.com"], secrets: [{ from_env: "KEY", host: "example.com", header: "X-Key" }] },
    ownRole: "admin",
  });
});

test("hidden arguments are left out of the model's schema only", () => {
  const input = z.object({ root: z.string(), path: z.string() });
  const { schema, metadata } = define({ input, ...({ hidden: ["root"] } as object) });
  assert.deepEqual(schema.required, ["root", "path"]);
  assert.deepEqual(metadata.model_schema, { ...schema, properties: { path: { type: "string" } }, required: ["path"] });
});

const mistakes: [string, object, RegExp][] = [
  ["no tool", { helper: () => "" }, /exports no tool/],
  ["a nameless default export", { default: make() }, /`default` needs a `name`/],
  ["a nameless tool in a list", { all: [make()] }, /`all` needs a `name`/],
  ["a name used twice", { a: make(), b: make({ name: "a" }) }, /two tools are named `a`/],
  ["a blank description", { a: make({ description: " " }) }, /tool `a`: it has no `description`/],
  ["a trait in snake case", { a: make({ read_only: true }) }, /`read_only` is not an option: write `readOnly`/],
  ["another SDK's option", { a: make({ inputSchema: {} }) }, /write `input`/],
  ["an unknown option", { a: make({ role: "admin" }) }, /goes in `extra`/],
  ["input that is not an object", { a: make({ input: z.string() }) }, /must describe an object/],
  ["input that is not a schema", { a: make({ input: "text" }) }, /`input` is not a schema/],
  ["bare zod fields", { a: make({ input: { text: z.string() } }) }, /z\.object/],
  ["zod 3", { a: make({ input: z3.object({}) }) }, /zod 4\.2 or later/],
  ["a type that JSON cannot represent", { a: make({ input: z.object({ at: z.date() }) }) }, /tool `a`: Date/],
  ["a hidden name that is not an argument", { a: make({ hidden: ["root"] }) }, /`hidden` names `root`/],
];
for (const [mistake, exports, message] of mistakes) {
  test(`a build fails on ${mistake}`, () => assert.throws(() => definitions(exports), message));
}

test("a wrong call of tool() gets an error that shows the right form", () => {
  assert.throws(() => Reflect.apply(tool, undefined, [{ description, run: () => "" }]), /options and a function/);
});
