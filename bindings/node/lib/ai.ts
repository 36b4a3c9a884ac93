/**
 * Gives a registry's tools to the Vercel AI SDK.
 *
 * @example
 * const agent = new ToolLoopAgent(withTools({ model }, registry));
 * @module
 */

import { randomUUID } from "node:crypto";
import { type Instructions, type PrepareStepFunction, type Tool, type ToolSet, dynamicTool, jsonSchema } from "ai";
import { type Answer, Bridge, type Declaration, type Options } from "./bridge.js";
import { isApproved, seeingThrough } from "./ai-approval.js";
import type { View } from "./view.js";

type Step = Parameters<PrepareStepFunction<ToolSet>>[0];

/** What a function that is given as an option gets. */
export type Context = Pick<Step, "messages" | "runtimeContext">;

/** Each tool's context. It is an instance with private fields, so that telemetry does not copy the messages. */
class RunContext {
  readonly run: string;
  readonly #context: Context;

  constructor(run: string, { messages, runtimeContext }: Context) {
    this.run = run;
    this.#context = { messages, runtimeContext };
  }

  get context(): Context {
    return this.#context;
  }
}

interface Given {
  tools?: ToolSet;
  activeTools?: readonly string[];
  toolApproval?: unknown;
  prepareStep?: PrepareStepFunction<ToolSet>;
  onStart?: (event: Context) => unknown;
  experimental_onStart?: (event: Context) => unknown;
}

/** A call that a person has approved runs before the first step. It finds its context here, by the run's messages. */
const resumed = new WeakMap<object, RunContext>();
const runOf = (context: unknown, messages: object) => (context instanceof RunContext ? context : resumed.get(messages));
let lastNumber = 0;

/**
 * Returns the settings of `generateText`, `streamText` or `ToolLoopAgent`, with a view's tools added. Each step
 * gets the current tools, and their rules after the instructions. The SDK has no threads, so the session is the
 * run unless you give one.
 */
export function withTools<Settings extends object>(
  settings: Settings,
  view: View,
  options: Options<Context> = {},
): Settings & { tools: ToolSet } {
  const bridge = new Bridge(view, options);
  const given: Given = settings;
  // No tool can have this name, so it can carry the run's id from step to step in `toolsContext`.
  const runKey = `toolcrib:run:${++lastNumber}`;
  const tools: ToolSet = {};

  /** The SDK reads `tools` again at each step, and has no other way to change them. Returns the view's names. */
  function refresh(): string[] {
    const own = Object.entries(given.tools ?? {});
    const declared = bridge.declarations(
      undefined,
      own.map(([name]) => name),
    );
    for (const name of Object.keys(tools)) delete tools[name];
    for (const [name, value] of [...own, ...declared.map((each) => [each.name, toolFor(bridge, each)] as const)]) {
      // Assigning to `__proto__`, which a plugin may call its tool, would change the prototype.
      Object.defineProperty(tools, name, { value, enumerable: true, configurable: true });
    }
    return declared.map(({ name }) => name);
  }

  function onStart(event: Context) {
    const last = event.messages.at(-1);
    if (last?.role === "tool" && last.content.some(({ type }) => type === "tool-approval-response")) {
      resumed.set(event.messages, new RunContext(randomUUID(), event));
    }
    return (given.onStart ?? given.experimental_onStart)?.(event);
  }

  // The SDK carries one step's instructions on to the next, so the last rules must come off first.
  const withoutRules = new WeakMap<object, Instructions | undefined>();

  async function prepareStep(carried: Step) {
    const toolsContext: Record<string, unknown> = carried.toolsContext ?? {};
    const last = toolsContext[runKey] as RunContext | undefined;
    const step = last ? { ...carried, instructions: withoutRules.get(last) } : carried;
    const prepared = await given.prepareStep?.(step);
    const instructions = prepared?.instructions ?? prepared?.system ?? step.instructions;
    const runtimeContext = prepared?.runtimeContext ?? step.runtimeContext;
    const run = (last ?? resumed.get(step.initialMessages))?.run ?? randomUUID();
    const context = new RunContext(run, { messages: step.messages, runtimeContext });
    withoutRules.set(context, instructions);
    const names = refresh();
    // Concurrent runs share `tools`, so each step leaves out those that its user lacks.
    const usable = new Set(bridge.declarations(context.context).map(({ name }) => name));
    const withheld = new Set(names.filter((name) => !usable.has(name)));
    const active = prepared?.activeTools ?? given.activeTools ?? Object.keys(tools);
    return {
      ...prepared,
      ...(withheld.size > 0 && { activeTools: active.filter((name) => !withheld.has(name)) }),
      instructions: addRules(instructions, bridge, context.context),
      toolsContext: {
        ...(prepared?.toolsContext ?? toolsContext),
        ...Object.fromEntries([runKey, ...names].map((name) => [name, context])),
      },
    };
  }

  refresh();
  const isOwn = (name: string) => !Object.hasOwn(given.tools ?? {}, name);
  const approval = given.toolApproval ? { toolApproval: seeingThrough(given.toolApproval, bridge, isOwn) } : {};
  return { ...settings, ...approval, tools, onStart, prepareStep };
}

function addRules(instructions: Instructions | undefined, bridge: Bridge<Context>, context: Context): Instructions {
  // An empty list, because with `undefined` the SDK would keep the last step's rules.
  if (typeof instructions !== "object") return bridge.addPrompt(instructions, context) ?? [];
  const content = bridge.viewFor(context).prompt();
  return content ? [instructions, { role: "system" as const, content }].flat() : instructions;
}

function toolFor(bridge: Bridge<Context>, { name, description, parameters }: Declaration): Tool {
  return dynamicTool({
    description,
    // With no validator, so that the registry can repair the arguments.
    inputSchema: jsonSchema(parameters),
    strict: false,
    needsApproval: (input, { context, messages }) => bridge.needsPause(name, input, runOf(context, messages)?.context),
    execute(input, { toolCallId: id, abortSignal: signal, context, messages }) {
      const own = runOf(context, messages);
      if (!own) {
        throw new Error("withTools did not prepare this step: put `prepareStep` and `onStart` inside its settings");
      }
      const pause = () => isApproved(messages, id);
      return bridge.call({ name, arguments: input, id, signal, context: own.context, session: own.run, pause });
    },
    toModelOutput({ output }) {
      const { isError, text, media } = output as Answer;
      if (media.length === 0) return { type: isError ? "error-text" : "text", value: text };
      const files = media.map(({ mimeType, data, name }) => ({
        type: "file" as const,
        data: { type: "data" as const, data },
        mediaType: mimeType,
        filename: name,
      }));
      return { type: "content", value: [{ type: "text", text }, ...files] };
    },
  });
}
