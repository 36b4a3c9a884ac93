// Follows one job to its end, and runs the callbacks that its messages ask for.

import { checkAwaited, checkOptions } from "./checks.js";
import { type OwnFunction, createContext, describe, failureOf, isExpected } from "./functions.js";
import { logThrown } from "./log.js";
import type { Job } from "./native.js";
import type { Approval, BatchOptions, Observer } from "./types.js";
import { untilEnd } from "./waiting.js";
import { type Wire, failure, readCall, readEvent, readOutcome, stringify, writeOutcome } from "./wire.js";

/** A registry's callbacks, which it shares with its views. Each is replaced, so a call keeps what it began with. */
export interface Hooks {
  functions: ReadonlyMap<number, OwnFunction>;
  observers: readonly { callback: Observer }[];
  approvals: readonly { callback: Approval }[];
}

/** What an adapter's `approve` returns if the framework will pause for the answer, or cannot get one. */
export class NoAnswer {
  readonly pending: boolean;
  readonly unanswered: string | undefined;

  /** With no `cause`, the answer is pending. */
  constructor(cause?: string) {
    [this.pending, this.unanswered] = [cause === undefined, cause];
  }
}

const OPTIONS = [
  "session",
  "turn",
  "metadata",
  "hidden",
  "timeout",
  "callId",
  "signal",
  "onEvent",
  "onResult",
  "user",
  "approve",
];

/** Logs a failure that only a model is told about. */
export function logCause(cause: unknown): void {
  if (cause !== undefined && !isExpected(cause)) logThrown("a call failed in this program's own code", cause);
}

/** One call's or one batch's callbacks. */
export class Driver {
  /** By call id, the first thing that one of the call's callbacks threw. */
  readonly causes = new Map<string, unknown>();
  /** By call id, what to tell the caller about a notice's callback that failed. */
  readonly #failures = new Map<string, string>();
  /** By question number, how to stop working on the answer. */
  readonly #working = new Map<number, AbortController>();
  readonly #current: Hooks;
  readonly #hooks: Hooks;
  readonly #options: BatchOptions;

  constructor(current: Hooks, options: BatchOptions = {}) {
    checkOptions(options, OPTIONS);
    options.signal?.throwIfAborted();
    this.#current = current;
    this.#hooks = { ...current };
    this.#options = options;
  }

  /** The options for the job. */
  wireOptions(): Wire {
    const { signal: _signal, onEvent, onResult, approve, callId, timeout, ...others } = this.#options;
    const { observers, approvals } = this.#hooks;
    checkAwaited("`hidden`", others.hidden);
    checkAwaited("`metadata`", others.metadata);
    checkAwaited("`user`", others.user);
    if (typeof others.user === "function") throw new TypeError("`user` must be an id or an object, not a function");
    const wanted = {
      events: !!onEvent,
      results: !!onResult,
      observers: observers.length > 0,
      approval: approvals.length > 0,
      approver: !!approve,
    };
    const callbacks = Object.values(wanted).includes(true) ? wanted : undefined;
    return { ...others, call_id: callId, timeout: timeout && timeout / 1000, callbacks };
  }

  /** Returns the job's value. The signal stops the job, and this waits until it has. */
  async run(job: Job): Promise<Wire> {
    const { signal } = this.#options;
    const cancel = () => job.cancel();
    signal?.addEventListener("abort", cancel);
    try {
      const last = await untilEnd(job, (kind, value) => this.#handle(job, kind, value));
      if (last[0] === "done") return last[1];
      throw signal?.aborted ? signal.reason : failure(last);
    } finally {
      signal?.removeEventListener("abort", cancel);
      for (const work of this.#working.values()) work.abort();
    }
  }

  #handle(job: Job, kind: string, value: Wire): unknown {
    if (value.number === undefined) return this.#notify(kind, value);
    if (kind === "withdraw") return this.#working.get(value.number)?.abort();
    if (kind === "settle") {
      // With no id, the job is a single call.
      const own = value.id === null ? this.#failures.values().next().value : this.#failures.get(value.id);
      return job.answer(value.number, stringify(own));
    }
    // It is not awaited, so that the other calls of a batch go on meanwhile.
    if (!this.#options.signal?.aborted) void this.#answer(job, kind, value);
  }

  async #notify(kind: string, notice: Wire): Promise<void> {
    const id: string = notice.call_id ?? notice.call?.id ?? notice.id;
    const outcome = notice.outcome && readOutcome(notice.outcome, this.causes.get(id));
    const attempt = async (label: string, callback: () => unknown) => {
      try {
        await callback();
      } catch (thrown) {
        const text = this.#record(id, label, thrown);
        if (!this.#failures.has(id)) this.#failures.set(id, text);
      }
    };
    if (kind === "event") return attempt("onEvent", () => this.#options.onEvent?.(readEvent(notice)));
    if (kind === "result") return attempt("onResult", () => this.#options.onResult?.(notice.index, outcome));
    const subject = kind === "refused" ? notice.name : readCall(notice.call);
    for (const { callback: observer } of this.#hooks.observers) {
      await attempt("an observer", () => observer[kind as keyof Observer]?.(subject, outcome));
    }
  }

  #record(id: string, label: string, thrown: unknown): string {
    if (this.causes.has(id)) logThrown(`${label} failed too`, thrown);
    else this.causes.set(id, thrown);
    return `${label} failed: ${describe(thrown)}`;
  }

  async #answer(job: Job, kind: string, question: Wire): Promise<void> {
    const work = new AbortController();
    this.#working.set(question.number, work);
    const answering =
      kind === "run"
        ? this.#runFunction(job, question, work.signal)
        : this.#judge(question, kind === "ask", work.signal);
    try {
      job.answer(question.number, await answering);
    } catch (thrown) {
      const message = `its result cannot be sent as JSON: ${describe(thrown)}`;
      job.answer(question.number, stringify({ error: { kind: "invalid-output", message } }));
    } finally {
      this.#working.delete(question.number);
    }
  }

  async #runFunction(job: Job, question: Wire, signal: AbortSignal): Promise<string> {
    // It is in the first if it has been replaced since the job began, and in the second if it is newer.
    const own = this.#hooks.functions.get(question.key) ?? this.#current.functions.get(question.key);
    if (!own) return stringify({ error: { kind: "unavailable", message: "it has been removed" } });
    const context = createContext(question, signal, (event) => job.addEvent(stringify(event)));
    let parts;
    try {
      parts = await own.run(question.arguments, context);
    } catch (thrown) {
      if (!signal.aborted && !this.causes.has(question.id)) this.causes.set(question.id, thrown);
      return stringify(failureOf(thrown));
    }
    return stringify(writeOutcome(parts));
  }

  async #judge(question: Wire, isForPerson: boolean, signal: AbortSignal): Promise<string> {
    const { approve } = this.#options;
    const hooks = isForPerson && approve ? [{ callback: approve as Approval }] : this.#hooks.approvals;
    const call = readCall(question.call);
    let verdict: unknown = this.#failures.get(call.id) ?? true;
    try {
      for (const { callback: hook } of hooks) {
        if (verdict === true) verdict = await hook(call, { signal });
      }
      if (typeof verdict !== "boolean" && typeof verdict !== "string" && !(verdict instanceof NoAnswer)) {
        throw new TypeError(`it must return true, false or a reason to refuse, not ${String(verdict)}`);
      }
    } catch (thrown) {
      verdict =
        !signal.aborted && this.#record(call.id, isForPerson ? "asking for approval" : "an approval hook", thrown);
    }
    return stringify(verdict || "it was not approved");
  }
}
