/**
 * Run an AI agent's tools as sandboxed WebAssembly plugins, inside a Node.js program. Start at
 * {@link Registry}. `toolcrib-host/ai`, `toolcrib-host/openai-agents` and `toolcrib-host/langchain` give its
 * tools to those frameworks.
 *
 * @module
 */

export { Output, ToolError, tool } from "#sdk";
export type { Attachment, Context } from "#sdk";
export { CallError, Problem } from "./errors.js";
export type { ErrorKind, ProblemKind } from "./errors.js";
export { setLogger } from "./log.js";
export type { LogLine } from "./log.js";
export { Registry } from "./registry.js";
export type { Settings } from "./registry.js";
export type * from "./types.js";
export type { View } from "./view.js";

declare module "#sdk" {
  interface Context {
    /** Aborted when the call is cancelled or runs out of time. */
    readonly signal: AbortSignal;
    /** The id of the call's user. */
    readonly user?: string | undefined;
  }
}
