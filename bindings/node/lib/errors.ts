// How a call fails, and how setting up does.

import type { Result } from "./types.js";

/** Why a call failed. A later release may add kinds. */
export type ErrorKind =
  | "unknown-tool"
  | "not-allowed"
  | "invalid-arguments"
  | "tool-error"
  | "out-of-fuel"
  | "timeout"
  | "out-of-memory"
  | "limit-exceeded"
  | "invalid-output"
  | "trap"
  | "cancelled"
  | "busy"
  | "unavailable";

/** What a {@link Problem} is about. A later release may add kinds. */
export type ProblemKind = "definition" | "plugin" | "config" | "format" | "storage" | "mcp" | "system";

/**
 * A call failed. The message names the tool and the cause, and is safe to show to a model. If one of your
 * callbacks threw, what it threw is the `cause`.
 */
export class CallError extends Error {
  override name = "CallError";
  readonly kind: ErrorKind;
  /** What came with the failure: data, an instruction, attachments and usage. */
  readonly result: Result | undefined;
  /** The milliseconds to wait before trying again, if the user has reached a limit. */
  readonly retryAfter?: number | undefined;

  constructor(kind: ErrorKind, message: string, options: ErrorOptions & { result?: Result; retryAfter?: number } = {}) {
    super(message, options);
    this.kind = kind;
    this.result = options.result;
    this.retryAfter = options.retryAfter;
  }

  /** `JSON.stringify` leaves out an error's message otherwise. */
  toJSON(): { name: string; kind: ErrorKind; message: string; result: Result | undefined; retryAfter?: number } {
    const { name, kind, message, result, retryAfter } = this;
    return { name, kind, message, result, ...(retryAfter && { retryAfter }) };
  }
}

/** Something for the operator to fix. It may name the host's paths, so do not show it to a model. */
export class Problem extends Error {
  override name = "Problem";
  readonly kind: ProblemKind;
  /** How to fix it, if there is advice. */
  readonly help: string | undefined;

  constructor(kind: ProblemKind, message: string, help?: string) {
    super(message);
    this.kind = kind;
    this.help = help;
  }

  /** `JSON.stringify` leaves out an error's message otherwise. */
  toJSON(): { name: string; kind: ProblemKind; message: string; help: string | undefined } {
    return { name: this.name, kind: this.kind, message: this.message, help: this.help };
  }
}
