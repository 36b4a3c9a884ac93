// What the compiler infers and refuses. `tsc` is the test: this file is never run.

import { Output, ToolError, tool, type Context } from "toolcrib";
import { TestHost } from "toolcrib/testing";
import * as z from "zod";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function typeOf<Actual>(value: Actual): {
  is<Expected>(...mismatch: Same<Actual, Expected> extends true ? [] : [actual: Actual, never]): void;
};

const description = "A tool.";

const plain = tool(
  {
    description,
    input: {
      type: "object",
      properties: {
        text: { type: "string" },
        count: { type: "integer", default: 3 },
        unit: { enum: ["m", "ft"] },
        kind: { const: "point" },
        note: { type: ["string", "null"] },
        points: { type: "array", items: { type: "object", properties: { x: { type: "number" } }, required: ["x"] } },
        flags: { type: "object", additionalProperties: { type: "boolean" } },
        id: { anyOf: [{ type: "string" }, { type: "number" }] },
        anything: {},
      },
      required: ["text", "points"],
    },
  },
  (args, context) => {
    typeOf(args).is<{
      text: string;
      count: number;
      points: { x: number }[];
      unit?: "m" | "ft";
      kind?: "point";
      note?: string | null;
      flags?: Record<string, boolean>;
      id?: string | number;
      anything?: unknown;
    }>();
    typeOf(context).is<Context>();
    return args.count;
  },
);
typeOf(plain({ text: "", points: [] })).is<number>();
// @ts-expect-error A required argument is missing.
plain({ text: "" });
// @ts-expect-error All the required arguments are missing.
plain();

const transformed = tool(
  { description, input: z.object({ at: z.iso.date().transform((at) => new Date(at)), n: z.int().default(1) }) },
  async (args) => {
    typeOf(args).is<{ at: Date; n: number }>();
    return { year: args.at.getFullYear() };
  },
);
typeOf(transformed({ at: "2020-01-01" })).is<Promise<{ year: number }>>();
// @ts-expect-error A caller passes the schema's input type, not its output type.
transformed({ at: new Date() });

const bare = tool({ description }, () => new Output({ data: [1] }));
bare();

declare const fromFile: { type: string; properties: Record<string, { type: string }>; required: string[] };
tool({ description, input: fromFile }, (args) => typeOf(args).is<unknown>());

const output = z.object({ words: z.number() });
tool({ description, output }, () => ({ words: 1 }));
tool({ description, output }, async () => new Output({ message: "One.", data: { words: 1 } }));
// @ts-expect-error The data does not match the output schema.
tool({ description, output }, () => ({ words: "one" }));
// @ts-expect-error The data inside an Output does not match the schema.
tool({ description, output: { type: "integer" } }, () => new Output({ data: "one" }));

tool({ description, input: z.object({ root: z.string() }), hidden: ["root"] }, () => "");
// @ts-expect-error There is no such argument.
tool({ description, input: z.object({ root: z.string() }), hidden: ["path"] }, () => "");
// @ts-expect-error A description is required.
tool({}, () => "");
// @ts-expect-error Traits are in camel case.
tool({ description, read_only: true }, () => "");
// @ts-expect-error Only a constructed Output has parts; this would be sent as data.
export const lookalike: Output = { message: "" };
// @ts-expect-error The message is the first parameter.
export const twice = new ToolError("", { message: "" });

const host = new TestHost({ session: undefined });
typeOf((await host.call(transformed, { at: "" })).data).is<{ year: number } | undefined>();
typeOf((await host.call(bare)).data).is<number[] | undefined>();
typeOf(host.state.plugin.get("key")).is<unknown>();
typeOf(host.state.plugin.get<number>("key") ?? 0).is<number>();
// @ts-expect-error The arguments are checked here too.
await host.call(plain, { text: 1, points: [] });
// @ts-expect-error A function is not a tool.
await host.call(() => "");
