// Each framework's scripted model, behind one interface.
//
// A model makes the calls in its script, one for each step, and then says "Done.". A function in the script is run
// before the call that follows it. `steps` records what the model was given each time.

import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";
import { ScriptedModel, assistantMessage, functionCall, modelResponder } from "@openai/agents-core/testing";
import { MockLanguageModelV4, convertArrayToReadableStream } from "ai/test";

export class Script {
  steps = [];

  constructor(...entries) {
    this.entries = entries;
  }

  /** `tools` has pairs of a name and a schema. Returns a name, arguments and an id, or nothing at the end. */
  async nextCall(instructions, tools, text, images = []) {
    this.steps.push({ instructions, tools: Object.fromEntries(tools), result: text && JSON.parse(text), images });
    while (typeof this.entries[0] === "function") await this.entries.shift()();
    return this.entries.length > 0 ? [...this.entries.shift(), `call-${this.steps.length}`] : undefined;
  }
}

export function forVercel(script) {
  async function doGenerate({ prompt, tools }) {
    const system = prompt.filter(({ role }) => role === "system").map(({ content }) => content);
    const value = prompt.at(-1).content.find(({ output }) => output)?.output.value;
    const [{ text }, ...files] = Array.isArray(value) ? value : [{ text: value }];
    const schemas = tools.map(({ name, inputSchema }) => [name, inputSchema]);
    const call = await script.nextCall(
      system.join("\n"),
      schemas,
      text,
      files.map(({ data }) => data.data),
    );
    const part = call && { type: "tool-call", toolName: call[0], input: JSON.stringify(call[1]), toolCallId: call[2] };
    const finishReason = { unified: call ? "tool-calls" : "stop" };
    return { content: call ? [part] : [], finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] };
  }
  async function doStream(request) {
    const { content, ...finish } = await doGenerate(request);
    return { stream: convertArrayToReadableStream([...content, { type: "finish", ...finish }]) };
  }
  return new MockLanguageModelV4({ doGenerate, doStream });
}

export function forOpenAiAgents(script) {
  const respond = modelResponder(async ({ request: { systemInstructions, input, tools } }) => {
    const [{ text }, ...images] = [input.at(-1).output ?? {}].flat();
    const schemas = tools.map(({ name, parameters }) => [name, parameters]);
    const call = await script.nextCall(
      systemInstructions,
      schemas,
      text,
      images.map(({ image }) => image.split(",")[1]),
    );
    return [call ? functionCall(call[0], call[1], { callId: call[2] }) : assistantMessage("Done.")];
  });
  return new ScriptedModel(Array(10).fill(respond));
}

export function forLangChain(script) {
  let schemas = [];
  class Model extends BaseChatModel {
    _llmType() {
      return "scripted";
    }

    bindTools(tools) {
      schemas = tools.map(({ name, schema }) => [name, schema]);
      return this;
    }

    async _generate(messages) {
      const [{ text }, ...images] = messages.at(-1).type === "tool" ? messages.at(-1).contentBlocks : [{}];
      const system = messages[0].type === "system" ? messages[0].text : "";
      const call = await script.nextCall(
        system,
        schemas,
        text,
        images.map(({ data }) => data),
      );
      const calls = call ? [{ name: call[0], args: call[1], id: call[2] }] : [];
      return { generations: [{ text: "", message: new AIMessage({ content: "Done.", tool_calls: calls }) }] };
    }
  }
  return new Model({});
}
