// What the frameworks' adapters share: declaring a view's tools, and answering one call for a model.

import { checkAwaited, checkOptions } from "./checks.js";
import { logCause } from "./driver.js";
import { CallError } from "./errors.js";
import type { Format, Outcome, ToolCall, ToolEvent } from "./types.js";
import { View } from "./view.js";
import type { Wire } from "./wire.js";

/** A function that gets the framework's context of a call. It may be async. */
type From<Context, Value> = (context: Context) => Value | PromiseLike<Value>;

/** The options that every adapter takes. */
export interface Options<Context> {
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
}

const OPTIONS = ["session", "hidden", "metadata", "timeout", "onEvent", "media"];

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
    this.view = view;
    this.#options = options;
    this.#format = options.media === false ? "portable-text" : "portable";
    this.#passesThrough = passesThrough;
  }

  /** An agent's own tool keeps its name, whatever a plugin calls itself. */
  declarations(taken: readonly unknown[] = []): Declaration[] {
    return this.view.declarations<Declaration>(this.#format).filter(({ name }) => !taken.includes(name));
  }

  addPrompt(instructions: string | undefined): string | undefined {
    return [instructions, this.view.prompt()].filter(Boolean).join("\n\n") || undefined;
  }

  async call({ context, session, signal, onEvent, ...asked }: Request<Context>): Promise<Answer> {
    const options = this.#options;
    const given = (option: unknown): Wire => (typeof option === "function" ? option(context) : option);
    const [call] = this.view.calls(this.#format, [asked]) as [ToolCall];
    const [outcome] = (await this.view.batch([call], {
      session: (await given(options.session)) ?? session,
      hidden: await given(options.hidden),
      metadata: await given(options.metadata),
      timeout: options.timeout,
      signal,
      onEvent: (onEvent ?? options.onEvent) && ((event) => (onEvent?.(event), options.onEvent?.(event))),
    })) as [Outcome];
    if (outcome instanceof CallError) {
      if (this.#passesThrough(outcome.cause)) throw outcome.cause;
      logCause(outcome.cause);
    }
    const [{ is_error, text, media }] = this.view.results(this.#format, [call], [outcome]);
    const read = ({ mime_type, data, name }: Wire) => ({ mimeType: mime_type, data, name });
    return { isError: is_error, text, media: media.map(read) };
  }
}
