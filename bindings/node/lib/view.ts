// Listing and calling tools, which a registry and its views have in common.

import { checkAwaited, checkOptions } from "./checks.js";
import { Driver, type Hooks, logCause } from "./driver.js";
import { CallError } from "./errors.js";
import { flushLog, logThrown } from "./log.js";
import type { Handle, Job } from "./native.js";
import type { BatchOptions, CallOptions, Change, Format, Outcome, Result } from "./types.js";
import type { Subscription, ToolCall, ToolInfo, User } from "./types.js";
import { follow } from "./waiting.js";
import { type Wire, native, readOutcome, stringify, writeOutcome } from "./wire.js";

export function subscription(remove: () => void): Subscription {
  return { remove, [Symbol.dispose]: remove };
}

/**
 * The tools that one agent or one run may use. A registry is the view of all its tools. A view sees later
 * changes.
 */
export class View {
  readonly #handle: Handle;
  readonly #hooks: Hooks;

  /** @internal */
  constructor(handle: Handle, hooks: Hooks) {
    this.#handle = handle;
    this.#hooks = hooks;
  }

  /** Returns a view of the tools that meet every condition that is given. A plugin declares its own capabilities. */
  view(conditions: {
    /** The tools' names. */
    only?: readonly string[];
    /** Capabilities, of which a tool needs at least one. */
    capabilities?: readonly string[];
    /** Capabilities that a tool must not have. */
    excludeCapabilities?: readonly string[];
  }): View {
    checkOptions(conditions, ["only", "capabilities", "excludeCapabilities"]);
    // `JSON.stringify` would write a `Set` as an object, and leave out a key that is a function.
    if (!Object.values(conditions).every((list) => list === undefined || Array.isArray(list))) {
      throw new TypeError("each of a view's conditions must be an array of names");
    }
    const { excludeCapabilities, ...others } = conditions;
    return this.#narrow({ ...others, exclude_capabilities: excludeCapabilities });
  }

  /** Returns a view that lists only the core tools, with `find_tools` and `call_tool` to reach the rest. */
  withSearch(): View {
    return this.#narrow({ search: true });
  }

  /**
   * Returns a view that lists only the core tools, `find_tools`, and tools such as `run_javascript`. It also lists
   * `call_tool` while some tool needs approval, or is not granted to a script's plugin.
   */
  withScripts(): View {
    return this.#narrow({ scripts: true });
  }

  /** Returns a view that lists only the tools of the user's roles, and makes every call as that user. */
  forUser(user: User | string): View {
    // JSON would leave out anything else, and the view would then have every tool.
    if (typeof user !== "string" && typeof checkAwaited("the user", user)?.id !== "string") {
      throw new TypeError(`a user must be an id, or an object with an \`id\` that is a string, not ${typeof user}`);
    }
    return this.#narrow({ user });
  }

  /** Whether a person must approve this call. For `call_tool`, its inner tool decides. */
  needsApproval(name: string, args?: unknown): boolean {
    return this.query({ needs_approval: { name, arguments: args } });
  }

  /** @internal */
  anyNeedsApproval(): boolean {
    return this.query("any_needs_approval");
  }

  /** The tools to offer a model. */
  tools(): ToolInfo[] {
    return this.query("tools");
  }

  /** The tool that a call to `name` would run. */
  get(name: string): ToolInfo | undefined {
    return this.query({ get: name }) ?? undefined;
  }

  /** The tools that suit a task, the best first. */
  search(query: string, limit = 10): ToolInfo[] {
    return this.query({ search: { query, limit } });
  }

  /** The tools' rules, for a system prompt. It is empty if no tool has any. */
  prompt(header?: string): string {
    return this.query({ prompt: header ?? null });
  }

  /** Reports later changes in the listed tools. `callback` may be async. It does not keep the process alive. */
  onChange(callback: (change: Change) => unknown): Subscription {
    const job = this.start("changes");
    let isRemoved = false;
    void follow(job, async (change) => {
      try {
        if (!isRemoved) await callback(change);
      } catch (thrown) {
        logThrown("a callback for a change failed", thrown);
      }
    });
    return subscription(() => {
      isRemoved = true;
      job.cancel();
    });
  }

  /**
   * Runs one tool. `args` is an object, or JSON text as a model wrote it.
   * @throws {CallError} If the call fails.
   */
  async call<Data = unknown>(name: string, args?: unknown, options?: CallOptions): Promise<Result<Data>> {
    if (typeof name !== "string") throw new TypeError("the tool's name must be a string: call(name, args, options)");
    const driver = new Driver(this.#hooks, options);
    const text = typeof args === "string" ? args : stringify(checkAwaited("`args`", args));
    const job = native(() => this.#handle.call(name, text, stringify(driver.wireOptions())));
    const wire = await driver.run(job);
    const outcome = readOutcome(wire, driver.causes.values().next().value);
    if (outcome instanceof CallError) throw outcome;
    return outcome as Result<Data>;
  }

  /** Runs calls in parallel, as far as their tools' traits allow. Returns their outcomes in order. */
  async batch(calls: Iterable<ToolCall>, options?: BatchOptions): Promise<Outcome[]> {
    const driver = new Driver(this.#hooks, options);
    const outcomes = await driver.run(this.start({ batch: { calls: [...calls], options: driver.wireOptions() } }));
    return outcomes.map(([id, outcome]: Wire) => readOutcome(outcome, driver.causes.get(id)));
  }

  /**
   * The `tools` of a request to a provider. One that it cannot express is left out, and logged. The type
   * `Declaration` is taken from where the result is used, and is not checked.
   */
  declarations<Declaration = object>(format: Format, { strict = false }: { strict?: boolean } = {}): Declaration[] {
    const tools = this.query({ declarations: { format, strict } });
    flushLog();
    return tools;
  }

  /**
   * Runs the calls in a model's reply as a batch, and returns what to send back to it. A call that fails is
   * reported to the model, and throws nothing. The type `Answer` is not checked.
   *
   * @param reply The whole response, its message or its list of calls, as the provider's SDK returned it.
   * @throws {Problem} If `reply` is not in this format, or is the provider's error.
   */
  async dispatch<Answer = Wire>(format: Format, reply: unknown, options?: CallOptions): Promise<Answer> {
    const driver = new Driver(this.#hooks, options);
    const request = { format, reply: checkAwaited("the reply", reply) ?? null, options: driver.wireOptions() };
    const answer = await driver.run(this.start({ dispatch: request }));
    driver.causes.forEach(logCause);
    return answer;
  }

  /** Reads the calls in a reply. `dispatch` is this, then `batch`, then `results`. */
  calls(format: Format, reply: unknown): ToolCall[] {
    return this.query({ calls: { format, reply: checkAwaited("the reply", reply) ?? null } });
  }

  /** Writes each call's outcome, as what to send back to the model. */
  results<Answer = Wire>(format: Format, calls: readonly ToolCall[], outcomes: readonly Outcome[]): Answer {
    if (calls.length !== outcomes.length) throw new TypeError("each call needs exactly one outcome");
    const results = outcomes.map((outcome, index) => [calls[index], writeOutcome(outcome)]);
    return this.query({ results: { format, results } });
  }

  /** @internal */
  sharesRegistry(other: View): boolean {
    return this.#hooks === other.#hooks;
  }

  #narrow(filter: object): View {
    const handle = native(() => this.#handle.view(stringify(filter)));
    return new View(handle, this.#hooks);
  }

  /** @internal */
  protected query(query: unknown): Wire {
    return JSON.parse(native(() => this.#handle.query(stringify(query))));
  }

  /** @internal */
  protected start(work: unknown): Job {
    return native(() => this.#handle.start(stringify(work)));
  }
}
