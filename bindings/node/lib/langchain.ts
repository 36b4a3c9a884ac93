/**
 * Gives a registry's tools to LangChain.js and LangGraph.js.
 *
 * The session is the `thread_id`, or else the agent's run. A function that is given as an option gets the call's
 * config. Events also go to LangGraph's "custom" stream. A call that needs approval interrupts the run, as
 * `humanInTheLoopMiddleware` does, and an approval hook may call `interrupt` too.
 *
 * @example
 * const agent = createAgent({ model, middleware: [toolcribMiddleware(registry)] });
 * @module
 */

import { randomUUID } from "node:crypto";
import { ToolMessage } from "@langchain/core/messages";
import { StructuredTool, type ToolRunnableConfig } from "@langchain/core/tools";
import { type AgentMiddleware, createMiddleware } from "langchain";
import { z } from "zod";
import { type Asked, Bridge, type Declaration, type Options, type Verdict } from "./bridge.js";
import { NoAnswer } from "./driver.js";
import type { ToolEvent } from "./types.js";
import type { View } from "./view.js";
import type { Wire } from "./wire.js";

/** A call's config. Inside a graph it has the run's `context`. */
export type Config = ToolRunnableConfig & { writer?: (event: ToolEvent) => void };

/** LangGraph marks what `interrupt` throws in this way. */
const isInterrupt = (thrown: unknown) => Object(thrown).is_bubble_up === true;

async function pause(bridge: Bridge<Config>, config: Config, call: Asked): Promise<Verdict> {
  const path: Wire = config.metadata?.langgraph_path;
  if (!path) return new NoAnswer("there is no graph to interrupt");
  // It is loaded only now, so that a program which needs no approval need not name it as a dependency.
  const { getCurrentTaskInput, interrupt } = await import("@langchain/langgraph");
  const step: Wire[] =
    getCurrentTaskInput<Wire>()?.messages?.findLast((each: Wire) => each.tool_calls)?.tool_calls ?? [];
  // LangGraph resumes a task from its start, so a task with several calls could run one twice. A `Send` has a task
  // to itself.
  if (path[0] !== "__pregel_push" && step.length !== 1) {
    return new NoAnswer("it can be asked only for a step's only call; call this tool by itself");
  }
  // One answer would resume every call that is waiting, so a step asks only once.
  if ((step.find(({ name, args }) => bridge.needsPause(name, args, config)) ?? call).id !== call.id) {
    return new NoAnswer("only one call in a step can ask for it; make this call again");
  }
  const {
    tool: { name },
    arguments: args,
    question,
  } = call;
  const answer: Wire = interrupt({
    actionRequests: [{ name, args, description: question }],
    reviewConfigs: [{ actionName: name, allowedDecisions: ["approve", "reject"] }],
  });
  const decision = answer?.decisions?.length === 1 ? answer.decisions[0] : undefined;
  return answer === true || decision?.type === "approve" || String(decision?.message ?? "");
}

class RegistryTool extends StructuredTool {
  name: string;
  description: string;
  schema: Wire;
  /** Not private, because `call` reaches it through a derived object. */
  readonly answer: (args: unknown, config: Config) => Promise<unknown>;

  constructor(bridge: Bridge<Config>, { name, description = "", parameters }: Declaration, run?: string) {
    super();
    [this.name, this.description, this.schema] = [name, description, parameters];
    this.answer = async (args, config) => {
      const id = config.toolCall?.id;
      const session = config.configurable?.thread_id?.toString() ?? run;
      const request = { name, arguments: args, id, session, signal: config.signal, onEvent: config.writer };
      const { isError, text, media } = await bridge.call({
        ...request,
        context: config,
        pause: (call) => pause(bridge, config, call),
      });
      const blocks = media.map(({ mimeType, data, name: filename = "attachment.pdf" }) =>
        mimeType.startsWith("image/")
          ? { type: "image", mimeType, data }
          : { type: "file", mimeType, data, metadata: { filename } },
      );
      const parts = blocks.length > 0 ? { contentBlocks: [{ type: "text", text }, ...blocks] } : { content: text };
      if (!id) return parts.contentBlocks ?? text;
      return new ToolMessage({ ...(parts as Wire), name, tool_call_id: id, status: isError ? "error" : "success" });
    };
  }

  // LangChain would refuse arguments that the registry can repair, so it validates them against an empty schema.
  override call(input: Wire, config?: Wire, tags?: Wire): Promise<Wire> {
    const lenient = Object.create(this, { schema: { value: {} } });
    return StructuredTool.prototype.call.call(
      lenient,
      input,
      { ...config, runName: config?.runName ?? this.name },
      tags,
    );
  }

  protected _call(args: unknown, _manager?: unknown, config: Config = {}): Promise<unknown> {
    return this.answer(args, config);
  }
}

/** Takes a name that no view has to a registry, whose error suggests the nearest ones. */
class UnknownTool extends RegistryTool {}

/**
 * Returns the tools as they are now, for a graph of your own. Add `view.prompt()` to its system prompt. Each call
 * runs the tool's latest version. With no `thread_id`, a call has no session.
 */
export function tools(view: View, options: Options<Config> = {}): StructuredTool[] {
  const bridge = new Bridge(view, options, isInterrupt);
  return bridge.declarations(undefined).map((declaration) => new RegistryTool(bridge, declaration));
}

/**
 * Offers a view's current tools at each step of `createAgent`, and adds their rules to the prompt. If an agent has
 * several, LangChain needs each to have its own `name`. With `unwrap`, a model's `call_tool` is rewritten as a call to
 * the inner tool, so that other middleware sees that tool's name.
 */
export function toolcribMiddleware(
  view: View,
  { name = "toolcrib", unwrap = false, ...options }: Options<Config> & { name?: string; unwrap?: boolean } = {},
): AgentMiddleware {
  const bridge = new Bridge(view, options, isInterrupt);
  return createMiddleware({
    name,
    // LangChain keeps a key that starts with `_` out of the agent's input and output.
    stateSchema: z.object({ _toolcribRun: z.string().optional() }),
    beforeAgent: () => ({ _toolcribRun: randomUUID() }),
    async wrapModelCall(request, handler) {
      const [config, taken] = [request.runtime as Wire, request.tools.map(({ name }) => name)];
      const [offered, declared] = [bridge.viewFor(config), bridge.declarations(config, taken)];
      const tools = [...request.tools, ...declared.map((declaration) => new RegistryTool(bridge, declaration))];
      const rules = offered.prompt();
      const { systemMessage: own } = request;
      const systemMessage = rules ? own.concat(own.text ? `\n\n${rules}` : rules) : own;
      const reply = await handler({ ...request, tools, systemMessage });
      for (const call of (unwrap && reply.tool_calls) || []) {
        const inner = bridge.unwrap(call.name, call.args);
        // A call that is rewritten must still reach the registry, and not a tool of the agent's own.
        if (inner && offered.get(inner[0]) && !taken.includes(inner[0]) && !taken.includes(call.name)) {
          [call.name, call.args] = inner as Wire;
        }
      }
      return reply;
    },
    wrapToolCall(request, handler) {
      if (request.tool && !(request.tool instanceof UnknownTool)) return handler(request);
      const asked = { name: request.toolCall.name, parameters: {} };
      const config = request.runtime as Wire;
      const isOwn =
        bridge.viewFor(config).get(asked.name) ?? bridge.declarations(config).find(({ name }) => name === asked.name);
      const Kind = isOwn ? RegistryTool : UnknownTool;
      return handler({ ...request, tool: new Kind(bridge, asked, request.state._toolcribRun) });
    },
  }) as AgentMiddleware;
}
