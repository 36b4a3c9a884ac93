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
 * The function may be async. It can return a string, which is text for the model; `undefined` or
 * `null`, for an empty result; an {@link Output}, for a result with several parts; or any other value,
 * which is sent as JSON. If it throws, the call fails and the model reads the error's message.
 *
 * @throws {TypeError} If `options` is not an object or `run` is not a function. The options themselves
 * are validated when the plugin is built.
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
 * A tool, which can also be called directly as a function. A direct call applies the schema's defaults
 * and transforms, and needs a context only if the tool uses one. If the schema validates
 * asynchronously, the call returns a promise, so declare the tool's function async too.
 */
export interface Tool<Args = never, Result = unknown> {
  /**
   * @throws {ToolError} If the arguments do not match a library's schema.
   * @throws {TypeError} If the tool uses its context and none was given.
   * @throws Anything that the tool's function throws.
   */
  (...call: CallParameters<Args, [context?: Context]>): Result;
  readonly [brand]: true;
}

/** A tool's description, schemas and traits. */
export interface ToolOptions<
  Input extends Schema = Schema,
  Data extends Schema | undefined = Schema | undefined,
> extends Traits {
  /** What the tool does and when to use it, written for a model. */
  description: string;
  /** The name that a model calls. The default is the name of the export. */
  name?: string;
  /** The schema of the arguments, which must describe an object. Without it, the tool takes no arguments. */
  input?: Input;
  /** The schema of the result's data. The host validates the data against it. */
  output?: Data;
  /** Arguments that the host supplies, and the model neither sees nor sets. */
  hidden?: readonly NoInfer<keyof Accepted<Input> & string>[];
}

/** What a tool declares about its own behaviour. The host's configuration can override each trait. */
export interface Traits {
  /** The tool changes nothing. With `idempotent`, its results may be cached. */
  readOnly?: boolean;
  /** The tool may delete or overwrite something. */
  destructive?: boolean;
  /** A second call with the same arguments has no further effect. */
  idempotent?: boolean;
  /** Category names that a host can use to include or exclude the tool. */
  capabilities?: readonly string[];
  /** Text for the system prompt. */
  promptInstruction?: string;
  /** When to choose the tool. This goes into the system prompt, and counts in search. */
  routingHint?: string;
  /** When not to choose the tool, for the system prompt. */
  antiPatterns?: readonly string[];
  /** Tools that are worth calling at the same time, for the system prompt. */
  parallelWith?: readonly string[];
  /** The tool is offered even when search narrows the list. */
  isCore?: boolean;
  /** The tool's results are never cached. */
  noCache?: boolean;
  /** The arguments that make up the cache key. The others are ignored when looking up a cached result. */
  cacheKeyArgs?: readonly string[];
  /** A call never runs at the same time as another call in its batch, or another call to this tool. */
  sequentialOnly?: boolean;
  /** In a batch, the tool runs after these tools. */
  dependsOn?: readonly string[];
  /** The tool is marked in listings, and each use is logged. */
  deprecated?: boolean;
  /** The tool is not listed, and calls to it are refused. */
  disabled?: boolean;
  /** A flag that toolcrib does not act on. The embedding program and its observers get it with each result. */
  skipContextChunk?: boolean;
  /** A flag that toolcrib does not act on. The embedding program and its observers get it with each result. */
  persistContext?: boolean;
  /** The access that the tool needs. This grants nothing: `toolcrib check` shows it to the operator. */
  needs?: {
    hosts?: readonly string[];
    dirs?: readonly { guest: string; write?: boolean }[];
    secrets?: readonly { fromEnv: string; host: string; header?: string }[];
    /** The names of the environment variables that the tool reads. */
    env?: readonly string[];
    /** The tools that this one calls: their names, or `plugin:ID` for all of a plugin's. */
    calls?: string | readonly string[];
    /** Limits that the tool needs raised, as in the configuration: numbers, or text such as "1GiB" and "2min". */
    limits?: { fuel?: number | string; timeout?: number | string; memory?: number | string; output?: number | string };
  };
  /** Custom traits, such as those of the embedding program. The host receives them unchanged. */
  extra?: Readonly<Record<string, unknown>>;
}

/**
 * Information about the current call, with access to state and functions that report to the caller.
 * It can be destructured.
 *
 * @example
 * export const count = tool({ description: "Counts its own calls." }, (_, { state, log }) => {
 *   const calls = (state.plugin.get<number>("calls") ?? 0) + 1;
 *   state.plugin.set("calls", calls);
 *   log.debug(`call number ${calls}`);
 *   return calls;
 * });
 */
export interface Context {
  /** The call's id. */
  readonly id: string;
  /** The conversation that the call belongs to. */
  readonly session: string | undefined;
  /** The number of the conversation's current turn. */
  readonly turn: number;
  /** Values from the program that embeds the host. */
  readonly metadata: Readonly<Record<string, unknown>>;
  /**
   * Sends a JSON object to the client's user interface. The model does not see it.
   * @throws {TypeError} If `event` does not encode as a JSON object.
   */
  readonly emit: (event: object) => void;
  /** Reports progress to the client: `done` units of work, out of `total` if that is known. */
  readonly progress: (done: number, total?: number, message?: string) => void;
  /** Writes to the operator's log. The model does not see these messages. */
  readonly log: Readonly<Record<"debug" | "info" | "warn" | "error", (message: string) => void>>;
  /** Values that outlive a call. A call's writes are committed together if it succeeds, and discarded if it fails. */
  readonly state: {
    /** Shared by this plugin's calls in the same session. Its methods throw if the call has no session. */
    readonly session: Store;
    /** Shared by all of this plugin's calls. */
    readonly plugin: Store;
  };
  /** The host's other tools. There are none unless the plugin has the `calls` grant. */
  readonly tools: Tools;
}

/**
 * The tools that a plugin may call, as the user and in the session of the current call.
 *
 * @example
 * const outputs = await Promise.all(texts.map((text) => tools.call("word_count", { text })));
 */
export interface Tools {
  /** Returns the names of all the tools. */
  names(): string[];
  /** Returns the names of up to `limit` tools for a task, the best first. The default limit is 5. */
  search(query: string, limit?: number): string[];
  /** Returns a tool's definition, or `undefined` if the plugin may call no tool of that name. */
  describe(name: string): ToolDescription | undefined;
  /**
   * Starts a call. Calls run at the same time as each other, timers and `fetch`. Those that are still
   * running when the current call ends are cancelled.
   *
   * The type `Data` is not checked. An integer that a number cannot hold arrives as a `bigint`, and
   * `args` may contain one. Each failure below rejects the returned promise.
   *
   * @throws {CallError} If the host refuses the call, or the tool fails.
   * @throws {TypeError} If `args` does not encode as a JSON object.
   */
  call<Data = unknown>(name: string, args?: object): Promise<Output<NoInfer<Data>>>;
}

/** Another tool, as a model would see it. */
export interface ToolDescription {
  readonly name: string;
  readonly description: string;
  /** The schema of the arguments. */
  readonly schema: JsonSchema;
  /** The traits, under the host's names for them, such as `read_only` and `output_schema`. */
  readonly traits: Readonly<Record<string, unknown>>;
}

/**
 * A key-value store: one scope of a plugin's state.
 *
 * The store is unavailable if the host keeps no state or cannot access it, or if the scope is the
 * session's and the call has no session. A key or a prefix may be at most 1,024 bytes long.
 */
export interface Store {
  /**
   * Reads a value that was stored as JSON, or `undefined` if there is none. The type `Value` is not checked.
   * @throws {TypeError} If the stored value is not JSON.
   * @throws {Error} If the store is unavailable or the key is too long.
   */
  get<Value = unknown>(key: string): NoInfer<Value> | undefined;
  /**
   * Stores a value as JSON.
   * @throws {TypeError} If the value cannot be encoded as JSON.
   * @throws {Error} If the store is unavailable, the key is too long, or a limit on state would be exceeded.
   */
  set(key: string, value: unknown): void;
  /**
   * Reads a value's bytes, or `undefined` if there is none.
   * @throws {Error} If the store is unavailable or the key is too long.
   */
  getBytes(key: string): Uint8Array | undefined;
  /**
   * Stores bytes.
   * @throws {TypeError} If the value is not a `Uint8Array`.
   * @throws {Error} If the store is unavailable, the key is too long, or a limit on state would be exceeded.
   */
  setBytes(key: string, value: Uint8Array): void;
  /**
   * Removes a value, if it exists.
   * @throws {Error} If the store is unavailable, the key is too long, or the call has written too many keys.
   */
  delete(key: string): void;
  /**
   * Returns the keys that start with `prefix`, sorted.
   * @throws {Error} If the store is unavailable or the prefix is too long.
   */
  keys(prefix?: string): string[];
}

/** An image, a sound or a file that goes with a result. */
export interface Attachment {
  /** The media type, such as `image/png`. */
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
  /** A JSON object for the client's user interface, sent once the call has succeeded. */
  clientEvent?: object | undefined;
  /** The URL of audio for the client to play. */
  audioUrl?: string | undefined;
  /** A status that the model sees instead of "success", such as "queued". */
  status?: string | undefined;
}

/**
 * A result, for when text or data alone is not enough.
 *
 * @example
 * return new Output({ message: "Drawn.", attachments: [{ mimeType: "image/png", bytes }] });
 */
export class Output<Data = undefined> implements OutputParts<Data> {
  /** @throws {TypeError} If `parts` is not an object, or has a key that is not in {@link OutputParts}. */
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
  /** @throws {TypeError} If `options` has a key that is neither `cause` nor in {@link OutputParts}. */
  constructor(message: string, options?: Omit<OutputParts, "message"> & { cause?: unknown });
  /** The message and the other parts, as the host receives them. */
  readonly output: Output<unknown>;
}

/** A call to another tool failed. If it is not caught, the current call fails with the same message. */
export class CallError extends ToolError {
  /** A fake tool in a test can throw one, to fail with a kind other than `tool-error`. */
  constructor(message: string, options?: { kind?: string; data?: unknown });
  /** A name such as `tool-error`, `unknown-tool` or `not-allowed`. A later release may add more. */
  readonly kind: string;
  /** What came with the failure. */
  readonly data: unknown;
}

declare const brand: unique symbol;

type NoArguments = { type: "object"; properties: Record<never, never> };

type Returned<Data> = Data extends Schema ? Parsed<Data, false> | Output<Parsed<Data, false>> : unknown;

/** Arguments can be left out if none of them is required. */
type CallParameters<Args, Rest extends unknown[]> =
  Record<never, never> extends Args ? [args?: Args, ...Rest] : [args: Args, ...Rest];

// Without this, a declaration file exports its helper types too.
export {};
