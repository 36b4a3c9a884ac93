/**
 * Unit tests with no host, in any test runner. To answer a tool's requests, mock the global `fetch`.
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
  /** @param call What tools see of each call. The id and the session are `test` unless given. */
  constructor(call?: CallOptions);

  /**
   * Calls a tool as a host would: the arguments and the result pass through JSON, and a call that
   * fails leaves the state as it was. It rejects with what the tool threw. A library's schema
   * checks the arguments here too, but only a real host checks a plain JSON Schema.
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

/** What a tool sees of a call. Pass `session: undefined` for a call that has none. */
export type CallOptions = Partial<Pick<Context, "id" | "session" | "turn" | "metadata">>;

/** A tool as the host sees it. */
export interface Definition {
  name: string;
  description: string;
  schema: JsonSchema;
  /** The traits, under the host's names for them. */
  metadata: Record<string, unknown>;
}

/**
 * The tools of a main file, in the order in which they were made. It throws where a build would fail.
 *
 * @example
 * definitions(await import("./index.js"));
 */
export function definitions(exports: object): Definition[];

type DataOf<Result> = Result extends Output<infer Data> ? Data : Result extends string | void ? unknown : Result;

// Without this, a declaration file exports its helper types too.
export {};
