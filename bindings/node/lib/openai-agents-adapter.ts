// The adapter for the OpenAI Agents SDK, made for whichever copy of the SDK the program loads.

import { randomUUID } from "node:crypto";
import type * as Sdk from "@openai/agents-core";
import type { Agent, FunctionTool, RunContext } from "@openai/agents-core";
import { Bridge, CALL_TOOL, type Declaration, type Options } from "./bridge.js";
import { NoAnswer } from "./driver.js";
import { log } from "./log.js";
import type { View } from "./view.js";
import type { Wire } from "./wire.js";

type Context = RunContext<Wire>;
export type WithTools = <A extends Agent<Wire, Wire>>(agent: A, view: View, options?: Options<Context>) => A;

const runSessions = new WeakMap<Context, string>();
const viewsOf = new WeakMap<object, View[]>();
let hasWarned = false;

export function adapterFor(sdk: Pick<typeof Sdk, "NoopTrace" | "getCurrentTrace" | "tool">): WithTools {
  // With any other policy than the SDK's own, arguments that are not JSON would stop the run to ask for approval.
  const parameters = { type: "object" } as Wire;
  const fixed = (needsApproval: boolean) =>
    sdk.tool({ name: "any", description: "", parameters, strict: false, needsApproval, execute() {} }).needsApproval;
  const [always, never] = [fixed(true), fixed(false)];

  function policy(bridge: Bridge<Context>, name: string): typeof always {
    if (name === CALL_TOOL && bridge.view.anyNeedsApproval())
      return async (context, input) => bridge.needsPause(name, input, context);
    return bridge.needsPause(name) ? always : never;
  }

  function verdict(context: Context, toolName: string, callId = "") {
    // The SDK would apply it to every tool that `call_tool` can reach.
    if (toolName === CALL_TOOL && context.isToolApproved({ toolName, callId: randomUUID() })) {
      return new NoAnswer("a standing approval of call_tool does not count");
    }
    return context.isToolApproved({ toolName, callId }) || new NoAnswer("the run did not pause for it");
  }

  const idWhenOff = new sdk.NoopTrace().traceId;

  function sessionOf(context: Context, isGiven: boolean): string | undefined {
    const trace = sdk.getCurrentTrace();
    if (trace?.traceId === idWhenOff && !isGiven && !hasWarned) {
      hasWarned = true;
      log("warn", "with tracing off, the OpenAI Agents SDK hides a run's `groupId`: give withTools a `session`");
    }
    if (!runSessions.has(context)) runSessions.set(context, randomUUID());
    return trace?.groupId ?? runSessions.get(context);
  }

  function addTools<A extends Agent<Wire, Wire>>(agent: A, bridge: Bridge<Context>, options: Options<Context>): A {
    /** Made by hand, because the SDK's `tool()` would rename it and parse its arguments before they are repaired. */
    const toolFor = ({ name, description = "", parameters }: Declaration): FunctionTool<Wire, Wire> => ({
      type: "function",
      name,
      description,
      parameters,
      strict: false,
      needsApproval: policy(bridge, name),
      isEnabled: async () => true,
      async invoke(context, input, details) {
        const request = { name, arguments: input, id: details?.toolCall?.callId, signal: details?.signal };
        const session = sessionOf(context, options.session !== undefined);
        const pause = () => verdict(context, name, request.id);
        const { text, media } = await bridge.call({ ...request, context, session, pause });
        const parts = media.map(({ mimeType: mediaType, data, name: filename = "attachment.pdf" }) =>
          mediaType.startsWith("image/")
            ? { type: "image", image: { data, mediaType } }
            : { type: "file", file: { data, mediaType, filename } },
        );
        return parts.length > 0 ? [{ type: "text", text }, ...parts] : text;
      },
    });

    const { getAllTools, getSystemPrompt, clone } = agent;
    agent.getAllTools = async (...args) => {
      const own = await getAllTools.apply(agent, args);
      return [
        ...own,
        ...bridge
          .declarations(
            args[0],
            own.map(({ name }) => name),
          )
          .map(toolFor),
      ];
    };
    agent.getSystemPrompt = async (...args) => bridge.addPrompt(await getSystemPrompt.apply(agent, args), args[0]);
    agent.clone = (...args) => addTools(clone.apply(agent, args), bridge, options);
    viewsOf.set(agent, [...(viewsOf.get(agent) ?? []), bridge.view]);
    return agent;
  }

  return (agent, view, options = {}) => {
    if (typeof agent?.getAllTools !== "function") throw new TypeError("the first argument must be an Agent");
    const bridge = new Bridge(view, options);
    // A second view would add to the first, where its author means it to narrow the tools.
    if (viewsOf.get(agent)?.some((earlier) => earlier.sharesRegistry(view))) {
      throw new TypeError("this agent already has tools from this registry; start from the agent without them");
    }
    return addTools(agent.clone({}) as typeof agent, bridge, options);
  };
}
