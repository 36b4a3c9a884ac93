/**
 * Gives a registry's tools to the OpenAI Agents SDK.
 *
 * @example
 * const agent = withTools(new Agent({ name: "Assistant" }), registry);
 * @module
 */

import { randomUUID } from "node:crypto";
import { type Agent, type FunctionTool, type RunContext, getCurrentTrace } from "@openai/agents-core";
import { Bridge, type Declaration, type Options } from "./bridge.js";
import type { View } from "./view.js";
import type { Wire } from "./wire.js";

const runSessions = new WeakMap<object, string>();

/**
 * Makes `agent` offer a view's current tools at each turn, and add their rules to its instructions. It changes
 * and returns the agent itself. Clones of it keep the tools.
 *
 * The session is the run's `groupId`, which the SDK uses for a chat thread, or else the run itself. A function
 * that is given as an option gets the `RunContext`.
 */
export function withTools<A extends Agent<Wire, Wire>>(
  agent: A,
  view: View,
  options: Options<RunContext<Wire>> = {},
): A {
  const bridge = new Bridge(view, options);
  const { getAllTools, getSystemPrompt, clone } = agent;
  agent.getAllTools = async (...args) => {
    const own = await getAllTools.apply(agent, args);
    const declared = bridge.declarations(own.map(({ name }) => name));
    return [...own, ...declared.map((declaration) => toolFor(bridge, declaration))];
  };
  agent.getSystemPrompt = async (...args) => bridge.addPrompt(await getSystemPrompt.apply(agent, args));
  agent.clone = (...args) => withTools(clone.apply(agent, args), view, options);
  return agent;
}

function sessionOf(context: RunContext<Wire>): string | undefined {
  if (!runSessions.has(context)) runSessions.set(context, randomUUID());
  return getCurrentTrace()?.groupId ?? runSessions.get(context);
}

/** Made by hand, because the SDK's `tool()` would rename it and parse its arguments before they are repaired. */
function toolFor(
  bridge: Bridge<RunContext<Wire>>,
  { name, description = "", parameters }: Declaration,
): FunctionTool<Wire, Wire> {
  return {
    type: "function",
    name,
    description,
    parameters,
    strict: false,
    needsApproval: async () => false,
    isEnabled: async () => true,
    async invoke(context, input, details) {
      const request = { name, arguments: input, id: details?.toolCall?.callId, signal: details?.signal };
      const { text, media } = await bridge.call({ ...request, context, session: sessionOf(context) });
      const parts = media.map(({ mimeType: mediaType, data, name: filename = "attachment.pdf" }) =>
        mediaType.startsWith("image/")
          ? { type: "image", image: { data, mediaType } }
          : { type: "file", file: { data, mediaType, filename } },
      );
      return parts.length > 0 ? [{ type: "text", text }, ...parts] : text;
    },
  };
}
