/// <reference lib="esnext.disposable" preserve="true" />
// The values that a registry takes and returns. Each object may gain fields, and each union members.

import type { Attachment } from "#sdk";
import type { CallError } from "./errors.js";

/** A model provider's way of declaring tools, calling them and receiving results. */
export type Format =
  "openai" | "openai-responses" | "anthropic" | "gemini" | "gemini-live" | "portable" | "portable-text";

/** What a tool returned. The type `Data` is not checked. */
export interface Result<Data = unknown> {
  /** "success", or a word that the tool chose, such as "queued". */
  status: string;
  /** Text for the model. */
  message: string | undefined;
  /** A structured result. */
  data: Data;
  /** Tells the model how to word its next reply. */
  instruction: string | undefined;
  /** Images, sounds and files. */
  attachments: Attachment[];
  /** An object for the user's interface. `onEvent` receives it too. */
  clientEvent: Record<string, unknown> | undefined;
  /** Audio for the client to play. */
  audioUrl: string | undefined;
  /** What a sandboxed call used: about one unit of fuel for each instruction, and its peak bytes of memory. */
  usage: { fuel: number; memory: number; milliseconds: number } | undefined;
  /** Whether it came from the result cache. */
  cached: boolean;
  /** Copied from the tool's traits. */
  skipContextChunk: boolean;
  /** Copied from the tool's traits. */
  persistContext: boolean;
}

/** How a call in a batch ended. */
export type Outcome = Result | CallError;

/** A tool in a registry. */
export interface ToolInfo {
  name: string;
  description: string;
  /** The JSON Schema that a model sees, which leaves out hidden arguments. */
  schema: Record<string, unknown>;
  /** The traits that are set, by their names in the configuration, such as `read_only`. A plugin declares its own. */
  traits: Record<string, unknown>;
  /** The id of the plugin or server that it came from. */
  provider: string | null;
  /** False for a function, and for a mounted server's tool. */
  sandboxed: boolean;
}

/** A call as a model asked for it. */
export interface ToolCall {
  name: string;
  /** An object, or the model's JSON text. */
  arguments?: unknown;
  id?: string | undefined;
}

/** Who is calling. Wherever one is taken, an id alone will do. */
export interface User {
  id: string;
  /** Roles besides those that the configuration gives this id. */
  roles?: readonly string[] | undefined;
  /** Facts from which hidden arguments can take their values. */
  claims?: object | undefined;
  /** Values for the plugins' secrets that are `from_user`, by name. */
  secrets?: Record<string, string | undefined> | undefined;
}

/** A call in progress, as observers and approval hooks see it. */
export interface Call {
  id: string;
  tool: ToolInfo;
  /** The model's arguments after repair, with secrets masked and without the hidden ones. */
  arguments: Record<string, unknown>;
  session: string | undefined;
  turn: number;
  metadata: Record<string, unknown>;
  /** The milliseconds since it started. */
  elapsed: number;
  /** The id of its user. */
  user?: string | undefined;
  /** If its tool needs a person's approval, what has come of asking. */
  approval?: "pending" | "granted" | "refused" | "unanswered" | undefined;
  /** For a call that a plugin makes, as from a script, the id of the outer call. */
  parentId?: string | undefined;
}

/** Something that a running tool sends to the client. The model does not see it. */
export type ToolEvent =
  | { kind: "client"; callId: string; data: Record<string, unknown> }
  | { kind: "progress"; callId: string; done: number; total: number | undefined; message: string | undefined };

/** The names of the tools that have changed since the last report. */
export interface Change {
  added: string[];
  updated: string[];
  removed: string[];
}

/** A plugin that is loaded. */
export interface Plugin {
  id: string;
  sha256: string;
  tools: string[];
  /** If it asks for something that it lacks, the TOML that would grant it. */
  unmetNeeds: string | undefined;
}

/** The options that every way of calling takes. */
export interface CallOptions {
  /** Who is calling. Their roles, limits and state apply. */
  user?: User | string | undefined;
  /** The conversation. Session state and cached results are kept apart for each. */
  session?: string | undefined;
  /** The conversation's turn. */
  turn?: number | undefined;
  /** Values that every tool can read, plugins included. */
  metadata?: object | undefined;
  /** Values for the arguments that tools hide from the model. */
  hidden?: object | undefined;
  /** The milliseconds that each call may take once it is approved. A plugin's own limit still applies. */
  timeout?: number | undefined;
  /** The id of a single call. By default one is made up. */
  callId?: string | undefined;
  /** Stops the tools. The promise is then rejected with the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Receives events and progress. It may be async. */
  onEvent?: ((event: ToolEvent) => unknown) | undefined;
  /** Asks the person about a call whose tool needs approval. Without it, such a tool does not run. */
  approve?: Approver | undefined;
}

/** The options of a batch. */
export interface BatchOptions extends CallOptions {
  /** Receives each call's index and outcome as soon as it has one. It may be async. */
  onResult?: ((index: number, outcome: Outcome) => unknown) | undefined;
}

/**
 * Is notified of every call. Each method may be async. After `start` comes one of `complete` and `error`,
 * even if the call is cancelled.
 */
export interface Observer {
  /** A call's arguments are valid, and it is about to be approved and run. */
  start?(call: Call): unknown;
  /** The call succeeded. */
  complete?(call: Call, result: Result): unknown;
  /** The call failed, was refused approval or was cancelled. */
  error?(call: Call, error: CallError): unknown;
  /** A call never started: its tool is unknown or not allowed, or its arguments are invalid. */
  refused?(name: string, error: CallError): unknown;
}

/** Returns true to approve a call, and false or a reason to refuse it. `signal` says that the call was cancelled. */
export type Approval = (
  call: Call,
  options: { signal: AbortSignal },
) => boolean | string | PromiseLike<boolean | string>;

/** Like an {@link Approval}, for asking a person. The call's `question` is the text to show them. */
export type Approver = (call: Call & { question: string }, options: { signal: AbortSignal }) => ReturnType<Approval>;

/** A callback that a registry holds. */
export interface Subscription extends Disposable {
  /** Removes the callback. A call that has already started still uses it. */
  remove(): void;
}
