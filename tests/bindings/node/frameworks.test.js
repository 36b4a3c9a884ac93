// Runs each framework's real agent loop, as the recipes in docs/frameworks.md set it up.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { Command, MemorySaver, interrupt } from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { Agent, Runner, setTraceProcessors } from "@openai/agents-core";
import { ToolLoopAgent, generateText, isStepCount, streamText } from "ai";
import { AIMessage, createAgent } from "langchain";
import { Output, setLogger, tool } from "toolcrib-host";
import * as vercel from "toolcrib-host/ai";
import { toolcribMiddleware, tools } from "toolcrib-host/langchain";
import * as agents from "toolcrib-host/openai-agents";
import { Script, forLangChain, forOpenAiAgents, forVercel } from "./scripted.js";
import { ENDLESS, examples, install, open, runExample, runProgram, scratch } from "./support.js";

setTraceProcessors([]);

/** By each recipe's heading: its model, and the text that names its thread. */
const RECIPES = {
  "Vercel AI SDK": [forVercel, 'session: "chat-7"'],
  "OpenAI Agents SDK for Node": [forOpenAiAgents, 'groupId: "chat-7"'],
  "LangChain.js": [forLangChain, 'thread_id: "chat-7"'],
};
const config = { plugins: { conformance: { tools: { echo: { traits: { prompt_instruction: "Echo twice." } } } } } };
const openWithRules = (t, folder = scratch("conformance")) => open(t, folder, { config });
const whoami = ["whoami", {}];
const sessionsIn = (steps) => new Set(steps.flatMap(({ result }) => (result ? [result.data.session] : [])));

for (const [heading, [modelFor, thread]] of Object.entries(RECIPES)) {
  /** Runs the recipe with a model that follows `entries`, and returns what the model was given at each step. */
  async function play(registry, entries, { edit = (source) => source, options } = {}) {
    const script = new Script(...entries);
    const source = edit(examples("frameworks.md", heading)[0]);
    const edited = options ? source.replace(/registry(, \{.*?\})?\)/, "registry, options)") : source;
    await runExample(edited, { registry, model: modelFor(script), options });
    assert.deepEqual(script.entries, []);
    return script.steps;
  }

  describe(heading, () => {
    test("the model gets repairs, attachments, instructions and errors", async (t) => {
      const shapes = { at: { x: 1, y: 2 }, tags: '["a"]', unit: "feet", count: "3" };
      const calls = [whoami, ["shapes", shapes], ["rich", {}], ["fail", { message: "no" }]];
      const [first, session, repaired, rich, failed] = await play(await openWithRules(t), calls);
      assert.match(first.instructions, /^Be brief\.\n\n.*Echo twice\./s);
      assert.equal(failed.instructions, first.instructions);
      assert.ok(!first.tools.shapes.required.includes("count"));
      assert.equal(session.result.data.session, "chat-7");
      assert.deepEqual([repaired.result.data.count, repaired.result.data.tags], [3, ["a"]]);
      assert.deepEqual([rich.result.instruction, rich.images], ["Be brief.", ["AAH/"]]);
      assert.deepEqual(failed.result.error, { kind: "tool-error", message: "fail: no" });
    });

    test("tools and rules that change during a run are offered at the next step", async (t) => {
      const folder = scratch("conformance");
      const registry = await openWithRules(t, folder);
      const change = () => (install(folder, "text"), registry.unregister("echo"), registry.reload());
      const [before, after, called] = await play(registry, [change, whoami, ["word_count", { text: "a b" }]]);
      const offered = ({ tools, instructions }) => ["word_count" in tools, "echo" in tools, /Echo/.test(instructions)];
      assert.deepEqual(
        [offered(before), offered(after)],
        [
          [false, true, true],
          [true, false, false],
        ],
      );
      assert.equal(called.result.data.words, 2);
    });

    test("views, hidden arguments, approval, events and odd names work", async (t) => {
      const [registry, events] = [await openWithRules(t), []];
      const input = { type: "object", properties: { user: { type: "integer" } } };
      const answer = ({ user }, { session }) => new Output({ data: [user, session], clientEvent: { shown: true } });
      registry.register(tool({ name: "my-orders.list", description: "Lists.", input, hidden: ["user"] }, answer));
      registry.requireApproval((call) => call.tool.name !== "echo" || "ask Ada");
      const view = registry.view({ only: ["my-orders.list", "echo", "rich"] });
      const alias = view.declarations("portable")[1].name;
      const hidden = async (context) => ({ user: context && 42 });
      const options = { hidden, session: "mine", onEvent: (event) => events.push(event), media: false };
      const calls = [
        [alias, {}],
        ["echo", { text: "a" }],
        ["rich", {}],
      ];
      const [first, listed, refused, rich] = await play(view, calls, { options });
      assert.deepEqual(Object.keys(first.tools), ["echo", alias, "rich"]);
      assert.deepEqual([listed.result.data, events[0].data], [[42, "mine"], { shown: true }]);
      assert.match(refused.result.error.message, /ask Ada/);
      assert.deepEqual([rich.images, rich.result.attachments[0].name], [[], "dot.png"]);
    });

    test("with no thread, each run is a session of its own", async (t) => {
      const registry = await openWithRules(t);
      const run = () => play(registry, [whoami, whoami], { edit: (source) => source.replace(thread, "") });
      assert.equal(new Set([...sessionsIn([...(await run()), ...(await run())]), null, "chat-7"]).size, 4);
    });
  });
}

test("one Vercel agent keeps its runs apart, and the program's own prepareStep still applies", async (t) => {
  const script = new Script(whoami);
  const prepareStep = ({ instructions }) => ({
    instructions: [{ role: "system", content: `${instructions?.length}` }],
  });
  const agent = new ToolLoopAgent(vercel.withTools({ model: forVercel(script), prepareStep }, await openWithRules(t)));
  await agent.generate({ prompt: "Hi" });
  script.entries.push(whoami);
  await agent.generate({ prompt: "Hi" });
  assert.equal(sessionsIn(script.steps).size, 2);
  assert.match(script.steps[1].instructions, /^1\n\[ACTIVE TOOLS[^[]*Echo twice/);
});

test("streamText runs the tools, with a session from its runtimeContext", async (t) => {
  const script = new Script(whoami);
  const settings = { model: forVercel(script), prompt: "Hi", stopWhen: isStepCount(3), runtimeContext: { chat: "c" } };
  const options = { session: ({ runtimeContext }) => runtimeContext.chat };
  await streamText(vercel.withTools(settings, await openWithRules(t), options)).consumeStream();
  assert.deepEqual([...sessionsIn(script.steps)], ["c"]);
});

test("a call that a person approved through the Vercel SDK runs with its run's context", async (t) => {
  const [registry, onStart] = [await openWithRules(t), t.mock.fn()];
  for (const method of ["generate", "stream"]) {
    const script = new Script(whoami);
    const prepareCall = (call) => ({ ...call, runtimeContext: call.options });
    const settings = { model: forVercel(script), toolApproval: { whoami: "user-approval" }, prepareCall, onStart };
    const agent = new ToolLoopAgent(
      vercel.withTools(settings, registry, { session: ({ runtimeContext }) => runtimeContext.chat }),
    );
    const asked = await agent.generate({ prompt: "Hi", options: { chat: "c" } });
    const { approvalId } = asked.content.find(({ type }) => type === "tool-approval-request");
    const answer = { role: "tool", content: [{ type: "tool-approval-response", approvalId, approved: true }] };
    const messages = [{ role: "user", content: "Hi" }, ...asked.responseMessages, answer];
    await (
      await agent[method]({ messages, options: { chat: "c" } })
    ).steps;
    assert.deepEqual([...sessionsIn(script.steps)], ["c"]);
  }
  assert.equal(onStart.mock.callCount(), 4);
});

test("an agent can have the tools of several registries", async (t) => {
  const [first, second] = [await openWithRules(t), await open(t, scratch("text"))];
  const runs = {
    vercel: (script) =>
      generateText(
        vercel.withTools(
          vercel.withTools({ model: forVercel(script), prompt: "Hi", stopWhen: isStepCount(5) }, first),
          second,
        ),
      ),
    agents: (script) =>
      new Runner().run(
        agents.withTools(agents.withTools(new Agent({ name: "a", model: forOpenAiAgents(script) }), first), second),
        "Hi",
      ),
    langChain: (script) =>
      createAgent({
        model: forLangChain(script),
        middleware: [toolcribMiddleware(first), toolcribMiddleware(second, { name: "second" })],
      }).invoke({ messages: "Hi" }),
  };
  for (const [name, run] of Object.entries(runs)) {
    const arrive = () => first.register(tool({ name, description: "Arrives late." }, () => "here"));
    const script = new Script(arrive, ["word_count", { text: "a" }], [name, {}]);
    await run(script);
    const [start, counted, late] = script.steps;
    assert.deepEqual([counted.result.data.words, late.result.message], [1, "here"]);
    assert.equal(late.instructions, start.instructions);
  }
});

test("an OpenAI agent is the base for each user's view", async (t) => {
  const [registry, base] = [await openWithRules(t), new Agent({ name: "a" })];
  const made = ["echo", "rich"].map((name) => agents.withTools(base, registry.view({ only: [name] })));
  const offered = async (agent) => (await agent.getAllTools()).map(({ name }) => name);
  assert.deepEqual(await Promise.all([base, ...made].map(offered)), [[], ["echo"], ["rich"]]);
  assert.throws(() => agents.withTools(made[0].clone({}), registry), /already has tools from this registry/);
  assert.throws(() => agents.withTools(registry, base), /must be an Agent/);
  assert.throws(() => agents.withTools(base, Promise.resolve(registry)), /await it first/);
});

test("with tracing off, an OpenAI agent that has no session is warned once", async (t) => {
  const [registry, warnings] = [await openWithRules(t), []];
  setLogger(({ level, message }) => level === "warn" && warnings.push(message));
  t.after(() => setLogger());
  for (const [options, count] of [
    [{ session: "s" }, 0],
    [{}, 1],
  ]) {
    const agent = new Agent({ name: "a", model: forOpenAiAgents(new Script(whoami, whoami)) });
    await new Runner({ tracingDisabled: true }).run(agents.withTools(agent, registry, options), "Hi");
    assert.equal(warnings.filter((message) => message.includes("`session`")).length, count);
  }
});

for (const [name, load] of Object.entries({ "program.js": "await import", "program.cjs": "require" })) {
  test(`arguments that are not JSON do not stop an OpenAI agent, in ${name}`, () => {
    const source = `(async () => {
      const { Agent, Runner, setTraceProcessors } = ${load}("@openai/agents-core");
      const { ScriptedModel, assistantMessage, functionCall } = ${load}("@openai/agents-core/testing");
      const { Registry } = ${load}("toolcrib-host");
      setTraceProcessors([]);
      const { withTools } = ${load}("toolcrib-host/openai-agents");
      const calls = ['{"text": ', '"a"'].map((text, id) => [functionCall("echo", text, { callId: \`c\${id}\` })]);
      const model = new ScriptedModel([...calls, [assistantMessage("Done.")]]);
      const agent = withTools(new Agent({ name: "a", model }), await Registry.open(SETTINGS));
      console.log((await new Runner().run(agent, "Hi")).finalOutput);
    })();`;
    assert.equal(runProgram(scratch("conformance"), source, { name }), "Done.\n");
  });
}

test("each framework's signal stops the guest", async (t) => {
  const registry = await open(t, scratch("conformance"), { config: ENDLESS });
  const runs = {
    vercel: (script, abortSignal) =>
      new ToolLoopAgent(vercel.withTools({ model: forVercel(script) }, registry)).generate({
        prompt: "Hi",
        abortSignal,
      }),
    agents: (script, signal) =>
      new Runner().run(
        agents.withTools(new Agent({ name: "a" }), registry).clone({ model: forOpenAiAgents(script) }),
        "Hi",
        { signal },
      ),
    langChain: (script, signal) =>
      createAgent({ model: forLangChain(script), middleware: [toolcribMiddleware(registry)] }).invoke(
        { messages: "Hi" },
        { signal },
      ),
  };
  for (const run of Object.values(runs)) {
    const controller = new AbortController();
    const subscription = registry.observe({ start: () => void setImmediate(() => controller.abort()) });
    await assert.rejects(run(new Script(["spin", {}]), controller.signal), /abort/i);
    subscription.remove();
    assert.equal((await registry.call("rich")).message, "made");
  }
});

test("LangChain streams events, and an approval hook can interrupt it", async (t) => {
  const [registry, script, kinds] = [await openWithRules(t), new Script(["report", {}]), []];
  registry.requireApproval((call) => interrupt(`Run ${call.tool.name}?`));
  const middleware = [toolcribMiddleware(registry)];
  const agent = createAgent({ model: forLangChain(script), middleware, checkpointer: new MemorySaver() });
  const thread = { configurable: { thread_id: "1" } };
  assert.equal((await agent.invoke({ messages: "Hi" }, thread)).__interrupt__[0].value, "Run report?");
  for await (const event of await agent.stream(new Command({ resume: true }), { ...thread, streamMode: "custom" })) {
    kinds.push(event.kind);
  }
  assert.deepEqual([kinds, script.steps.at(-1).result.message], [["client", "progress"], "reported"]);
});

test("a list of tools works in LangGraph's own node", async (t) => {
  const asked = new AIMessage({ content: "", tool_calls: [{ id: "1", name: "whoami", args: {} }] });
  const node = new ToolNode(tools(await openWithRules(t)));
  const traced = [];
  const callbacks = [{ awaitHandlers: true, handleToolStart: (...parts) => traced.push(parts[6]) }];
  const [answer] = await node.invoke([asked], { configurable: { thread_id: "chat-7" }, callbacks });
  assert.deepEqual([JSON.parse(answer.text).data.session, traced], ["chat-7", ["whoami"]]);
});
