/**
 * Write sandboxed tools for AI agents as plain functions. Each {@link tool} that a project's main
 * file exports is one of the plugin's tools.
 *
 * @module
 */

import type { Accepted, JsonSchema, Parsed, Schema } from "./schema.js";

export type { JsonSchema, Schema };

/**
 * Makes a function a tool, named after its export.
 *
 * The function may be async. A string that it returns is text for the model, `undefined` or `null`
 * is an empty result, an {@link Output} has several parts, and any other value is sent as JSON.
 * Whatever it throws is an error whose message the model reads.
 *
 * @example
 * export const repeat = tool(
 *   {
 *     description: "Repeats a word.",
 *     input: z.object({ word: z.string(), times: z.int().default(2) }),
 *     readOnly: true,
 *   },
 *   ({ word, times }) => Array(times).fill(word).join(" "),
 * );
 *
 * repeat({ word: "ho" }); // "ho ho"
 */
export function tool<
  Result extends Returned<Data> | PromiseLike<Returned<Data>>,
  const Input extends Schema = NoArguments,
  const Data extends Schema | undefined = undefined,
>(
  options: ToolOptions<Input, Data>,
  run: (args: Parsed<Input>, context: Context) => Result,
): Tool<Accepted<Input>, Result>;

/**
 * A tool is still a function. A direct call applies the schema's defaults and transforms, and needs
 * a context only if the tool uses one. With an async schema, declare the tool's function async too.
 */
export interface Tool<Args = never, Result = unknown> {
  (...call: Parameter<Args, [context?: Context]>): Result;
  readonly [brand]: true;
}

/** What a tool tells the model and the host about itself. */
export interface ToolOptions<
  Input extends Schema = Schema,
  Data extends Schema | undefined = Schema | undefined,
> extends Traits {
  /** What the tool does and when to use it, written for a model. */
  description: string;
  /** The name that a model calls, in place of the export's. */
  name?: string;
  /** The arguments: a schema for an object. Without it the tool takes none. */
  input?: Input;
  /** The result's data, which the host checks. */
  output?: Data;
  /** Arguments that the host supplies, and the model neither sees nor sets. */
  hidden?: readonly NoInfer<keyof Accepted<Input> & string>[];
}

/** Claims about a tool. The host's configuration overrides them. */
export interface Traits {
  /** It changes nothing. With `idempotent`, its results may be cached. */
  readOnly?: boolean;
  /** It may delete or overwrite something. */
  destructive?: boolean;
  /** A second call with the same arguments has no further effect. */
  idempotent?: boolean;
  /** Categories by which listings include or exclude it. */
  capabilities?: readonly string[];
  /** Text for the system prompt. */
  promptInstruction?: string;
  /** When to choose it. This goes into the system prompt, and counts in search. */
  routingHint?: string;
  /** When not to choose it, for the system prompt. */
  antiPatterns?: readonly string[];
  /** Tools that are worth calling at the same time, for the system prompt. */
  parallelWith?: readonly string[];
  /** It is offered even when search narrows the list. */
  isCore?: boolean;
  /** Its results are never cached. */
  noCache?: boolean;
  /** The only arguments that tell cached results apart. */
  cacheKeyArgs?: readonly string[];
  /** It never runs beside another call of its batch or of itself. */
  sequentialOnly?: boolean;
  /** In a batch, it runs after these tools. */
  dependsOn?: readonly string[];
  /** It is marked in listings, and each use is logged. */
  deprecated?: boolean;
  /** It is hidden, and calls are refused. */
  disabled?: boolean;
  /** Handed to the embedder and to observers with each result. */
  skipContextChunk?: boolean;
  /** Handed to the embedder and to observers with each result. */
  persistContext?: boolean;
  /** What it asks to be granted. This grants nothing: `toolcrib check` shows it. */
  needs?: {
    hosts?: readonly string[];
    dirs?: readonly { guest: string; write?: boolean }[];
    secrets?: readonly { fromEnv: string; host: string; header?: string }[];
  };
  /** Further traits, such as an embedder's own. They reach the host as written. */
  extra?: Readonly<Record<string, unknown>>;
}

/** The call in progress, and the way back to whoever made it. It can be destructured. */
export interface Context {
  /** The call's id. */
  readonly id: string;
  /** The conversation that the call belongs to. */
  readonly session: string | undefined;
  /** The conversation's turn. */
  readonly turn: number;
  /** Values from the program that embeds the host. */
  readonly metadata: Readonly<Record<string, unknown>>;
  /** Sends a JSON object to the client's interface. The model does not see it. */
  readonly emit: (event: object) => void;
  /** Says how far the work has come. */
  readonly progress: (done: number, total?: number, message?: string) => void;
  /** Messages for whoever runs the host. The model does not see them. */
  readonly log: Readonly<Record<"debug" | "info" | "warn" | "error", (message: string) => void>>;
  /** Values that outlive a call. A call's writes land together if it succeeds, and otherwise not at all. */
  readonly state: {
    /** Seen by this plugin's calls in the same session. Using it throws in a call that has none. */
    readonly session: Store;
    /** Seen by all of this plugin's calls. */
    readonly plugin: Store;
  };
}

/** One scope of a plugin's state. */
export interface Store {
  /** Reads a value that was stored as JSON. Nothing checks that it is a `Value`. */
  get<Value = unknown>(key: string): NoInfer<Value> | undefined;
  /** Stores a value as JSON. */
  set(key: string, value: unknown): void;
  /** Reads a value's bytes. */
  getBytes(key: string): Uint8Array | undefined;
  /** Stores bytes. */
  setBytes(key: string, value: Uint8Array): void;
  /** Removes a value, if it exists. */
  delete(key: string): void;
  /** The keys that start with `prefix`, in order. */
  keys(prefix?: string): string[];
}

/** An image, a sound or a file that goes with a result. */
export interface Attachment {
  /** Such as `image/png`. */
  mimeType: string;
  /** The content. */
  bytes: Uint8Array;
  /** A file name to show. */
  name?: string | undefined;
  /** Where the content came from. */
  uri?: string | undefined;
}

/** The parts of a result. */
export interface OutputParts<Data = unknown> {
  /** Text for the model. */
  message?: string | undefined;
  /** A structured result, sent as JSON. */
  data?: Data | undefined;
  /** Images, sounds and files that go with the result. */
  attachments?: readonly Attachment[] | undefined;
  /** Tells the model how to word its next reply. */
  instruction?: string | undefined;
  /** A JSON object for the client's interface, sent once the call has succeeded. */
  clientEvent?: object | undefined;
  /** Audio for the client to play. */
  audioUrl?: string | undefined;
  /** A word for the model in place of "success", such as "queued". */
  status?: string | undefined;
}

/**
 * A result, for when text or data alone is not enough.
 *
 * @example
 * return new Output({ message: "Drawn.", attachments: [{ mimeType: "image/png", bytes }] });
 */
export class Output<Data = undefined> implements OutputParts<Data> {
  constructor(parts: OutputParts<Data>);
  private readonly [brand]: true;
  readonly message?: string;
  readonly data?: Data;
  readonly attachments?: readonly Attachment[];
  readonly instruction?: string;
  readonly clientEvent?: object;
  readonly audioUrl?: string;
  readonly status?: string;
}

/**
 * A failure that the tool expects. Unlike any other exception it can carry more than a message, and
 * its stack is not logged.
 *
 * @example
 * throw new ToolError("No such city.", { data: { closest: "Bern" } });
 */
export class ToolError extends Error {
  constructor(message: string, options?: Omit<OutputParts, "message"> & { cause?: unknown });
  /** The message and the other parts, as the host receives them. */
  readonly output: Output<unknown>;
}

declare const brand: unique symbol;

type NoArguments = { type: "object"; properties: Record<never, never> };

type Returned<Data> = Data extends Schema ? Parsed<Data, false> | Output<Parsed<Data, false>> : unknown;

/** Arguments can be left out if none of them is required. */
type Parameter<Args, Rest extends unknown[]> =
  Record<never, never> extends Args ? [args?: Args, ...Rest] : [args: Args, ...Rest];

// Without this, a declaration file exports its helper types too.
export {};
