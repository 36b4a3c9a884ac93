// Only tsc reads this. It reports each expected error whose line is not in fact an error.

import type Anthropic from "@anthropic-ai/sdk";
import { Agent } from "@openai/agents-core";
import { type LanguageModel, ToolLoopAgent, generateText, streamText } from "ai";
import { createAgent } from "langchain";
import { CallError, Registry, tool } from "toolcrib-host";
import * as ai from "toolcrib-host/ai";
import { toolcribMiddleware, tools } from "toolcrib-host/langchain";
import * as agents from "toolcrib-host/openai-agents";
import { z } from "zod";

export async function use(claude: Anthropic, model: LanguageModel) {
  await using registry = await Registry.open({ dir: "plugins", config: { journal: true } });
  (await registry.call<{ words: number }>("a", { b: 1 }, { session: "s" })).data.words satisfies number;
  for (const outcome of await registry.batch([{ name: "a" }])) {
    (outcome instanceof CallError ? outcome.kind : outcome.status) satisfies string;
  }
  const input = z.object({ n: z.int() });
  registry.register({ half: tool({ description: "Halves.", input }, ({ n }, { signal }) => signal.aborted || n / 2) });
  using approval = registry.requireApproval(async (call) => call.tool.sandboxed || "no");
  approval.remove();

  const messages: Anthropic.MessageParam[] = [];
  const reply = await claude.messages.create({
    model: "m",
    max_tokens: 1,
    messages,
    tools: registry.declarations("anthropic"),
  });
  messages.push(await registry.dispatch("anthropic", reply));

  await generateText(ai.withTools({ model, prompt: "Hi", toolChoice: "auto" }, registry));
  streamText(
    ai.withTools({ model, messages: [{ role: "user", content: "Hi" }] }, registry, {
      session: async ({ runtimeContext }) => `${runtimeContext.chat}`,
    }),
  );
  new ToolLoopAgent(ai.withTools({ model }, registry));
  agents.withTools(new Agent<{ user: number }>({ name: "a" }), registry, { hidden: ({ context }) => context });
  createAgent({ model: "m", tools: tools(registry), middleware: [toolcribMiddleware(registry)] });

  // @ts-expect-error The option is misspelt.
  await registry.call("a", {}, { sesion: "s" });
  // @ts-expect-error There is no such format.
  registry.declarations("claude");
  // @ts-expect-error A hook must give a verdict.
  registry.requireApproval(() => {});
  // @ts-expect-error Only a registry can be closed.
  registry.view({}).close();
  // @ts-expect-error The argument is a number.
  tool({ description: "Shouts.", input }, ({ n }) => n.toUpperCase());
}
