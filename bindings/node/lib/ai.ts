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
import type { View } from "./view.js";

/** What `prepareStep` gets, such as the call's `runtimeContext`. A function that is given as an option gets it too. */
export type Step = Parameters<PrepareStepFunction<ToolSet>>[0];

/** Each tool's context. It is an instance with private fields, so that telemetry does not copy the step. */
class StepContext {
  readonly run: string;
  readonly #step: Step;

  constructor(run: string, step: Step) {
    this.run = run;
    this.#step = step;
  }

  get step(): Step {
    return this.#step;
  }
}

/** No tool can have this name, so it can carry the run's id from step to step in `toolsContext`. */
const RUN = "toolcrib:run";

/**
 * Returns the settings of `generateText`, `streamText` or `ToolLoopAgent`, with a view's tools added. Each step
 * gets the current tools, and their rules after the instructions. The SDK has no threads, so the session is the
 * run unless you give one.
 */
export function withTools<Settings extends object>(
  settings: Settings,
  view: View,
  options: Options<Step> = {},
): Settings & { tools: ToolSet } {
  const bridge = new Bridge(view, options);
  const given: { tools?: ToolSet; prepareStep?: PrepareStepFunction<ToolSet> } = settings;
  const own = Object.keys(given.tools ?? {});
  const tools: ToolSet = { ...given.tools };
  let added: string[] = [];

  // The SDK reads this object again at each step, and has no other way to change the tools.
  function refresh() {
    const declared = bridge.declarations(own);
    for (const name of added) delete tools[name];
    for (const declaration of declared) {
      // Assigning to `__proto__`, which a plugin may call its tool, would change the prototype.
      const property = { value: toolFor(bridge, declaration), enumerable: true, configurable: true };
      Object.defineProperty(tools, declaration.name, property);
    }
    added = declared.map(({ name }) => name);
  }

  // The SDK carries one step's instructions on to the next, so the last rules must come off first.
  const withoutRules = new WeakMap<object, Instructions | undefined>();

  async function prepareStep(carried: Step) {
    const toolsContext: Record<string, unknown> = carried.toolsContext ?? {};
    const last = toolsContext[RUN] as StepContext | undefined;
    const step = last ? { ...carried, instructions: withoutRules.get(last) } : carried;
    const prepared = await given.prepareStep?.(step);
    const instructions = prepared?.instructions ?? prepared?.system ?? step.instructions;
    const context = new StepContext(last?.run ?? randomUUID(), step);
    withoutRules.set(context, instructions);
    refresh();
    return {
      ...prepared,
      instructions: addRules(instructions, bridge),
      toolsContext: {
        ...(prepared?.toolsContext ?? toolsContext),
        ...Object.fromEntries([RUN, ...added].map((name) => [name, context])),
      },
    };
  }

  refresh();
  return { ...settings, tools, prepareStep };
}

function addRules(instructions: Instructions | undefined, bridge: Bridge<Step>): Instructions {
  // An empty list, because with `undefined` the SDK would keep the last step's rules.
  if (typeof instructions !== "object") return bridge.addPrompt(instructions) ?? [];
  const content = bridge.view.prompt();
  return content ? [instructions, { role: "system" as const, content }].flat() : instructions;
}

function toolFor(bridge: Bridge<Step>, { name, description, parameters }: Declaration): Tool {
  return dynamicTool({
    description,
    // With no validator, so that the registry can repair the arguments.
    inputSchema: jsonSchema(parameters),
    strict: false,
    execute(input, { toolCallId: id, abortSignal: signal, context }) {
      if (!(context instanceof StepContext)) {
        throw new Error("withTools did not prepare this step: give it your own `prepareStep`, and do not replace its");
      }
      return bridge.call({ name, arguments: input, id, signal, context: context.step, session: context.run });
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
