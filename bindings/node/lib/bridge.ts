// What the frameworks' adapters share: declaring a view's tools, and answering one call for a model.

import { checkAwaited, checkOptions } from "./checks.js";
import { NoAnswer, logCause } from "./driver.js";
import { CallError } from "./errors.js";
import type { Approver, Format, Outcome, ToolCall, ToolEvent, User } from "./types.js";
import { View } from "./view.js";
import type { Wire } from "./wire.js";

/** A function that gets the framework's context of a call. It may be async. */
type From<Context, Value> = (context: Context) => Value | PromiseLike<Value>;

/** The options that every adapter takes. */
export interface Options<Context> {
  /** Who is calling. A function gets the framework's context, of a step or of a call, and is not async. */
  user?: User | string | ((context: Context) => User | string) | undefined;
  /** Asks the person about a call that needs approval, in place of the framework's own pause. */
  approve?: Approver | undefined;
  /** The session, in place of the framework's own thread or run. */
  session?: string | From<Context, string | undefined> | undefined;
  /** Values for the arguments that tools hide from the model. */
  hidden?: Record<string, unknown> | From<Context, object> | undefined;
  /** Values that every tool can read. */
  metadata?: Record<string, unknown> | From<Context, object> | undefined;
  /** Each call's deadline in milliseconds. */
  timeout?: number | undefined;
  /** Receives events and progress. It may be async. */
  onEvent?: ((event: ToolEvent) => unknown) | undefined;
  /** Whether the model gets images and PDFs. If false, they are only described. */
  media?: boolean | undefined;
}

export interface Declaration {
  name: string;
  description?: string;
  parameters: Wire;
}

/** What the model is to read: JSON text, and attachments in Base64. */
export interface Answer {
  isError: boolean;
  text: string;
  media: { mimeType: string; data: string; name: string | undefined }[];
}

/** A model's call, with the framework's context for it and the session that this implies. */
export interface Request<Context> extends ToolCall {
  context: Context;
  session: string | undefined;
  signal: AbortSignal | undefined;
  onEvent?: ((event: ToolEvent) => void) | undefined;
  /** Asks for approval in the framework's way. It may throw something that the bridge passes through. */
  pause: (call: Asked) => Verdict | Promise<Verdict>;
}

export type Asked = Parameters<Approver>[0];
export type Verdict = boolean | string | NoAnswer;
export const CALL_TOOL = "call_tool";

const OPTIONS = ["session", "hidden", "metadata", "timeout", "onEvent", "media", "user", "approve"];

export class Bridge<Context> {
  readonly view: View;
  readonly #options: Options<Context>;
  readonly #format: Format;
  readonly #passesThrough: (thrown: unknown) => boolean;

  /** `passesThrough` picks what a callback may throw for the framework to see, and not the model. */
  constructor(view: View, options: Options<Context>, passesThrough: (thrown: unknown) => boolean = () => false) {
    if (!(checkAwaited("the registry", view) instanceof View))
      throw new TypeError("expected a Registry or a view of one");
    checkOptions(options, OPTIONS);
    const { user } = options;
    this.view = user === undefined || typeof user === "function" ? view : view.forUser(user);
    this.#options = options;
    this.#format = options.media === false ? "portable-text" : "portable";
    this.#passesThrough = passesThrough;
  }

  /** The tools of the user of the framework's `context`, which is undefined outside a run. */
  viewFor(context: Context | undefined): View {
    const { user: lookUp } = this.#options;
    // `forUser` throws if the function finds no user. All such runs would otherwise share one state.
    return typeof lookUp === "function" && context !== undefined ? this.view.forUser(lookUp(context)) : this.view;
  }

  /** An agent's own tool keeps its name, whatever a plugin calls itself. */
  declarations(context: Context | undefined, taken: readonly unknown[] = []): Declaration[] {
    const declared = this.viewFor(context).declarations<Declaration>(this.#format);
    return declared.filter(({ name }) => !taken.includes(name));
  }

  addPrompt(instructions: string | undefined, context: Context): string | undefined {
    return [instructions, this.viewFor(context).prompt()].filter(Boolean).join("\n\n") || undefined;
  }

  /** Whether the framework must get approval before it makes this call. */
  needsPause(name: string, args?: unknown, context?: Context): boolean {
    const [call] = this.view.calls(this.#format, [{ name, arguments: args }]) as [ToolCall];
    return !this.#options.approve && this.viewFor(context).needsApproval(call.name, call.arguments);
  }

  /** The name and the arguments of the call that a `call_tool` stands for, if this is a well-formed one. */
  unwrap(name: string, args: Wire): [string, unknown] | undefined {
    if (name !== CALL_TOOL || typeof args?.name !== "string" || !this.view.get(CALL_TOOL)) return undefined;
    const { name: inner, arguments: innerArgs = {}, ...others } = args;
    return Object.keys(others).length === 0 ? [inner, innerArgs] : undefined;
  }

  async call({ context, session, signal, onEvent, pause, ...asked }: Request<Context>): Promise<Answer> {
    const options = this.#options;
    const given = (option: unknown): Wire => (typeof option === "function" ? option(context) : option);
    const [call] = this.view.calls(this.#format, [asked]) as [ToolCall];
    let paused: unknown;
    const byFramework = async (needing: Asked): Promise<Wire> => {
      // The framework would run the outer call again, or take its approval for this one's.
      if (needing.parentId !== undefined) return new NoAnswer();
      try {
        return await pause(needing);
      } catch (thrown) {
        if (!this.#passesThrough(thrown)) throw thrown;
        paused = thrown;
        return new NoAnswer();
      }
    };
    const [outcome] = (await this.viewFor(context).batch([call], {
      approve: options.approve ?? byFramework,
      session: (await given(options.session)) ?? session,
      hidden: await given(options.hidden),
      metadata: await given(options.metadata),
      timeout: options.timeout,
      signal,
      onEvent: (onEvent ?? options.onEvent) && ((event) => (onEvent?.(event), options.onEvent?.(event))),
    })) as [Outcome];
    if (outcome instanceof CallError) {
      if (this.#passesThrough(paused ?? outcome.cause)) throw paused ?? outcome.cause;
      logCause(outcome.cause);
    }
    const [{ is_error, text, media }] = this.view.results(this.#format, [call], [outcome]);
    const read = ({ mime_type, data, name }: Wire) => ({ mimeType: mime_type, data, name });
    return { isError: is_error, text, media: media.map(read) };
  }
}
