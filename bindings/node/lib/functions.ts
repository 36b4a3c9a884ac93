// Turns the embedder's own functions, and LangChain's tools, into tools of a registry.

import { createRequire } from "node:module";
import { type Attachment, type Context, type OutputParts, ToolError } from "#sdk";
import { define } from "#sdk/definition.js";
import { messageOf } from "#sdk/output.js";
import { recordOf } from "#sdk/tool.js";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { Problem } from "./errors.js";
import { log } from "./log.js";
import { type Wire, writeOutcome } from "./wire.js";

export interface OwnFunction {
  definition: { name: string };
  run(args: unknown, context: Context): Promise<OutputParts>;
}

/** "Output" or "ToolError", whether the value was made with this package or with `toolcrib`. */
function classOf(value: unknown): unknown {
  return Object(value)[Symbol.for("toolcrib.class")];
}

/** Whether a tool threw this on purpose. */
export function isExpected(thrown: unknown): thrown is ToolError {
  return classOf(thrown) === "ToolError";
}

function isLangChainTool(value: unknown): value is StructuredToolInterface {
  return typeof Object(value).invoke === "function" && "schema" in Object(value);
}

/** `source` is a tool, or an object of tools by name, such as a module. */
export function functionsOf(source: unknown): OwnFunction[] {
  const isTool = (value: unknown) => recordOf(value) || isLangChainTool(value);
  if (isTool(source)) return [functionOf(source, undefined)];
  const named = typeof source === "object" ? Object.entries(source ?? {}).filter(([, value]) => isTool(value)) : [];
  if (named.length === 0) {
    throw new TypeError("there is no tool here: write register({ name: tool({ description, input }, run) })");
  }
  return named.map(([key, value]) => functionOf(value, Array.isArray(source) ? undefined : key));
}

function functionOf(source: unknown, key: string | undefined): OwnFunction {
  const record = recordOf(source);
  if (!record) return fromLangChain(source as StructuredToolInterface);
  const { options, run } = record;
  const name = options.name ?? key;
  if (name === undefined) throw new Problem("definition", "a tool has no name", "write register({ name: tool })");
  let definition;
  try {
    definition = define(name, options);
  } catch (error) {
    throw new Problem("definition", `tool \`${name}\`: ${messageOf(error)}`);
  }
  return {
    definition,
    async run(args, context) {
      const value = await run(args, context);
      if (classOf(value) === "Output") return value as OutputParts;
      const isText = options.output === undefined && (typeof value === "string" || value === null);
      return isText ? { message: value ?? undefined } : { data: value };
    },
  };
}

function fromLangChain(tool: StructuredToolInterface): OwnFunction {
  const { toJsonSchema } = createRequire(import.meta.url)("@langchain/core/utils/json_schema");
  const definition = { name: tool.name, description: tool.description, schema: toJsonSchema(tool.schema) };
  return {
    definition,
    async run(args, { id, signal }) {
      const message = await tool.invoke({ type: "tool_call", id, name: tool.name, args: args as Wire }, { signal });
      if (!("contentBlocks" in message)) throw new ToolError("it returned a Command, which only LangGraph can apply");
      if (message.status === "error") throw new ToolError(message.text);
      return readBlocks(message.contentBlocks);
    },
  };
}

function readBlocks(blocks: Wire[]): OutputParts {
  const isMedia = (block: Wire) => block.type !== "text" && (block.data ?? block.url) !== undefined;
  const attachments = blocks.filter(isMedia).map(({ mimeType, data, url }): Attachment => ({
    mimeType: mimeType ?? "application/octet-stream",
    bytes: data instanceof Uint8Array ? data : Buffer.from(data ?? "", "base64"),
    uri: url,
  }));
  const others = blocks.filter((block) => !isMedia(block));
  const text = others.map((block) => block.text ?? JSON.stringify(block.value ?? block)).join("\n");
  try {
    // LangChain has written an object or an array as JSON text.
    if (/^[{[]/.test(text)) return { data: JSON.parse(text), attachments };
  } catch {
    // It is only text that starts like JSON.
  }
  return { message: text || undefined, attachments };
}

/** Anything can be thrown, even a value that has no text. */
export function describe(thrown: unknown): string {
  try {
    return messageOf(thrown);
  } catch {
    return "it threw a value that cannot be shown";
  }
}

/** The outcome of a function that threw. */
export function failureOf(thrown: unknown): Wire {
  const parts = isExpected(thrown) ? writeOutcome(thrown.output) : {};
  return { ...parts, error: { kind: "tool-error", message: describe(thrown) } };
}

export function createContext(question: Wire, signal: AbortSignal, send: (event: Wire) => void): Context {
  const { id, user, session, turn, metadata } = question;
  const logger = (level: keyof Context["log"]) => (message: string) => log(level, String(message));
  return {
    id,
    user: user ?? undefined,
    session: session ?? undefined,
    turn,
    metadata,
    signal,
    emit(data) {
      if (!JSON.stringify(data)?.startsWith("{")) throw new TypeError("an event must be a JSON object");
      send({ kind: "client", call_id: id, data });
    },
    progress: (done, total, message) => send({ kind: "progress", call_id: id, done, total, message }),
    log: { debug: logger("debug"), info: logger("info"), warn: logger("warn"), error: logger("error") },
    get state(): never {
      throw new TypeError("only a plugin has state: a function in the host can keep its own");
    },
    get tools(): never {
      throw new TypeError("only a plugin has `tools`: a function in the host can use its registry");
    },
  };
}
