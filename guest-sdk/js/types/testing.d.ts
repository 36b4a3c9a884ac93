/**
 * Helpers for unit tests that need no real host, in any test runner. To answer a tool's HTTP requests,
 * mock the global `fetch`. Under `toolcrib test`, `TestHost.call` runs the built plugin in the real sandbox.
 *
 * @module
 */

import type { Context, JsonSchema, Output, Tool } from "./index.js";

/**
 * An in-memory host. It gives tools a context and state, and records what they send.
 *
 * @example
 * const host = new TestHost({ session: "chat-7" });
 * const { message } = await host.call(greet, { name: "Ada" });
 */
export class TestHost {
  /**
   * @param options The context values for every call, and the tools that a tool may call. The id and the session
   * default to `test`. With `tools`, calls run natively even under `toolcrib test`.
   */
  constructor(options?: CallOptions & { tools?: FakeTools });

  /**
   * Calls a tool as a host would: the arguments and the result are converted to JSON and back, and a
   * call that fails leaves the state unchanged. Arguments are validated against a library's schema,
   * but only a real host validates them against a plain JSON Schema.
   *
   * Under `toolcrib test`, the main file must export the tool, and whatever the tool throws arrives as a
   * `ToolError` with the same message.
   *
   * Each failure below rejects the returned promise.
   *
   * @throws {ToolError} If the arguments do not match a library's schema.
   * @throws {TypeError} If `tool` did not come from `tool()`, or the arguments or the result cannot be encoded.
   * @throws Anything that the tool's function throws.
   */
  call<Args, Result>(
    tool: Tool<Args, Result>,
    ...rest: Record<never, never> extends Args
      ? [args?: NoInfer<Args>, call?: CallOptions]
      : [args: NoInfer<Args>, call?: CallOptions]
  ): Promise<Output<DataOf<Awaited<Result>>>>;

  /** The stored values, to fill before a call or read after it. */
  readonly state: Context["state"];
  /** What tools passed to `emit`. */
  readonly events: unknown[];
  /** What tools passed to `progress`. */
  readonly progress: { done: number; total: number | undefined; message: string | undefined }[];
  /** What tools logged. */
  readonly logs: { level: keyof Context["log"]; message: string }[];
}

/** The values in a call's context. Use `session: undefined` for a call with no session. */
export type CallOptions = Partial<Pick<Context, "id" | "session" | "turn" | "metadata">>;

/**
 * What a context's `tools` offers, by name. Each is a `tool()`, or a plain function that returns and throws what
 * a tool would. They share the caller's context and state. A search matches words in their names and descriptions.
 */
export type FakeTools = Readonly<Record<string, (args: never, context: Context) => unknown>>;

/** A tool as the host sees it. */
export interface Definition {
  name: string;
  description: string;
  schema: JsonSchema;
  /** The traits, under the host's names for them. */
  metadata: Record<string, unknown>;
}

/**
 * Returns the definitions of the tools that a main file exports, in the order of their creation.
 *
 * @throws {TypeError} If a build would reject the exports: there is no tool, a name is missing or used
 * twice, or a tool's options are invalid.
 *
 * @example
 * definitions(await import("./index.js"));
 */
export function definitions(exports: object): Definition[];

type DataOf<Result> = Result extends Output<infer Data> ? Data : Result extends string | void ? unknown : Result;

// Without this, a declaration file exports its helper types too.
export {};
