// Users and approval, on the call and through each framework's own pause.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Command, MemorySaver, MessagesAnnotation, START, StateGraph } from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { Agent, Runner, setTraceProcessors } from "@openai/agents-core";
import { generateText, isStepCount } from "ai";
import { AIMessage, FakeToolCallingModel, createAgent, humanInTheLoopMiddleware } from "langchain";
import { tool } from "toolcrib-host";
import * as vercel from "toolcrib-host/ai";
import { toolcribMiddleware, tools } from "toolcrib-host/langchain";
import * as agents from "toolcrib-host/openai-agents";
import { Script, forLangChain, forOpenAiAgents, forVercel } from "./scripted.js";
import { examples, open, runExample, scratch } from "./support.js";

setTraceProcessors([]);

const config = {
  users: { ada: { roles: ["staff"] } },
  roles: {
    staff: { tools: ["remember", "recall", "forget", "me"] },
    guest: { tools: ["recall"], limits: { rate: "1/day" } },
  },
  plugins: { notes: { tools: { forget: { approval: true } } } },
};
const thread = { configurable: { thread_id: "1", user: "ada" } };
const forget = ["forget", { title: 12 }];
const wrapped = ([name, args]) => ["call_tool", { name, arguments: args }];
const remember = ["remember", { title: "b", text: "b" }];
const noteCount = async (registry) => (await registry.call("recall", {}, { user: "ada" })).data.count;

async function withNote(t) {
  const registry = await open(t, scratch("notes", "calculator"), { config });
  await registry.call("remember", { title: "12", text: "Text." }, { user: "ada" });
  return registry;
}

test("a user has the tools, state and limits of their own", async (t) => {
  const registry = await withNote(t);
  registry.register(tool({ name: "me", description: "Names the user." }, (_, { user }) => user));
  const guest = registry.forUser({ id: "bob", roles: ["guest"] });
  assert.deepEqual([guest.tools().length, (await guest.call("recall")).data.count], [1, 0]);
  await assert.rejects(guest.call("recall"), ({ kind, retryAfter }) => kind === "busy" && retryAfter > 80_000_000);
  assert.equal((await registry.call("me", {}, { user: "ada" })).message, "ada");
  for (const options of [{}, { user: "bob" }]) {
    await assert.rejects(registry.call("me", {}, options), { kind: "not-allowed" });
  }
  for (const wrong of [undefined, 7, () => "ada", Promise.resolve("ada"), { id: "a", role: "staff" }]) {
    assert.throws(() => registry.forUser(wrong), TypeError);
  }
});

test("claims, secrets and sessions come with the user", async (t) => {
  const secrets = [{ from_user: "api", host: "api.example.com", header: "X-Key" }];
  const conformance = { secrets, tools: { echo: { from_user: { text: "claims.note" } } } };
  const registry = await open(t, scratch("conformance"), { config: { plugins: { conformance } } });
  const ada = { id: "ada", claims: { note: "key: s3cret" }, secrets: { api: "s3cret", unset: undefined } };
  assert.equal((await registry.call("echo", {}, { user: ada })).message, "key: [redacted]");
  const state = (name, user, more) =>
    registry.call(name, { scope: "session", key: "k", ...more }, { user, session: "chat" });
  for (const user of ["ada", "bob"]) await state("put", user, { value: user });
  await registry.deleteSession("chat", { user: "ada" });
  assert.deepEqual([(await state("get", "ada")).data.value, (await state("get", "bob")).data.value], [null, "bob"]);
});

test("only the call's own approver lets it run", async (t) => {
  const registry = await withNote(t);
  const ada = registry.forUser("ada");
  registry.requireApproval(() => true);
  await assert.rejects(ada.call(...forget), /nobody/);
  await assert.rejects(ada.call(...forget, { approve: () => "not today" }), /not today/);
  await assert.rejects(ada.call(...forget, { approve() {} }), /must return/);
  assert.deepEqual([ada.withSearch().needsApproval(...wrapped(forget)), ada.needsApproval("recall")], [true, false]);
  await ada.call(...forget, { approve: async ({ user, question }) => user === "ada" && question.includes('"12"') });
  assert.equal(await noteCount(registry), 0);
});

test("the manual's example runs", async (t) => {
  const roles = { admin: { tools: ["*"] } };
  const registry = await open(t, scratch("notes"), { config: { roles, approval: { tools: ["forget"] } } });
  await registry.call("remember", { title: "Plans", text: "Lunch" }, { user: { id: "ada", roles: ["admin"] } });
  const [confirm, printed] = [(text) => text.includes("Plans"), []];
  const names = { registry, githubToken: "t", confirm, console: { log: (names) => printed.push(...names) } };
  await runExample(examples("users.md")[0], names);
  assert.ok(printed.includes("forget"));
});

/** Each starts a run as ada, whom the run's own context names. It returns a function that answers its pause. */
const frameworks = {
  async vercel(view, script, more) {
    const given = { model: forVercel(script), stopWhen: isStepCount(5), runtimeContext: { user: "ada" }, ...more };
    const settings = vercel.withTools(given, view, { user: ({ runtimeContext }) => runtimeContext.user });
    const asked = await generateText({ ...settings, prompt: "Hi" });
    const { approvalId } = asked.content.find(({ type }) => type === "tool-approval-request");
    return (approved) => {
      const answer = { role: "tool", content: [{ type: "tool-approval-response", approvalId, approved }] };
      return generateText({
        ...settings,
        messages: [{ role: "user", content: "Hi" }, ...asked.responseMessages, answer],
      });
    };
  },
  vercelWithAPolicy: (view, script) => frameworks.vercel(view, script, { toolApproval: () => "approved" }),
  async openAiAgents(view, script, approval) {
    const base = new Agent({ name: "a", model: forOpenAiAgents(script) });
    const agent = agents.withTools(base, view, { user: (run) => run.context.user });
    const { interruptions, state } = await new Runner().run(agent, "Hi", { context: { user: "ada" } });
    return (approved) => {
      if (approved) state.approve(interruptions[0], approval);
      else state.reject(interruptions[0], { message: '"no"' });
      return new Runner().run(agent, state);
    };
  },
  async langChain(view, script, { others = [], ...options } = {}) {
    const middleware = [toolcribMiddleware(view, { user: (run) => run.configurable.user, ...options }), ...others];
    const agent = createAgent({ model: forLangChain(script), middleware, checkpointer: new MemorySaver() });
    const [{ value }] = (await agent.invoke({ messages: "Hi" }, thread)).__interrupt__;
    assert.notEqual(value.actionRequests[0].name, "call_tool");
    return (approved) =>
      agent.invoke(new Command({ resume: { decisions: [{ type: approved ? "approve" : "reject" }] } }), thread);
  },
};

for (const [name, start] of Object.entries(frameworks)) {
  for (const call of [forget, wrapped(forget)]) {
    test(`${name} offers the user's tools, and pauses for approval of ${call[0]}`, async (t) => {
      const registry = await withNote(t);
      for (const approved of [false, true]) {
        const script = new Script(call);
        const answer = await start(call === forget ? registry : registry.withSearch(), script);
        assert.deepEqual([script.steps.length, await noteCount(registry)], [1, 1]);
        await answer(approved);
        assert.deepEqual([script.steps.length, await noteCount(registry)], [2, approved ? 0 : 1]);
        const offered = call === forget ? ["forget", "recall", "remember"] : ["call_tool", "find_tools"];
        assert.deepEqual(Object.keys(script.steps[0].tools).sort(), offered);
      }
    });
  }
}

test("a framework's approval of a script approves none of its calls, and an approver is asked about each", async (t) => {
  const config = { approval: { tools: ["steps", "forget"] }, plugins: { nesting: { calls: ["*"] } } };
  const registry = await open(t, scratch("notes", "nesting"), { config });
  await registry.call("remember", { title: "12", text: "Text." }, { user: "ada" });
  const nested = ["steps", { steps: [{ call: forget }] }];
  for (const start of Object.values(frameworks)) {
    const script = new Script(nested);
    const answer = await start(registry.withScripts(), script);
    await answer(true);
    assert.match(script.steps.at(-1).result.data[0].message, /call this tool directly/);
    assert.deepEqual(Object.keys(script.steps[0].tools).sort(), ["call_tool", "find_tools", "steps"]);
  }
  const parents = [];
  const approve = ({ parentId }) => parents.push(parentId) > 0;
  assert.equal(await noteCount(registry), 1);
  await registry.call(...nested, { user: "ada", callId: "outer", approve });
  assert.deepEqual([parents, await noteCount(registry)], [[undefined, "outer"], 0]);
});

test("a framework's own approval by name sees the tool inside call_tool", async (t) => {
  const byName = [
    ["vercel", { toolApproval: { remember: "user-approval" } }],
    ["vercel", { toolApproval: ({ toolCall }) => (toolCall.toolName === "remember" ? "user-approval" : "approved") }],
    ["langChain", { unwrap: true, others: [humanInTheLoopMiddleware({ interruptOn: { remember: true } })] }],
  ];
  for (const [name, settings] of byName) {
    const registry = await withNote(t);
    const answer = await frameworks[name](registry.withSearch(), new Script(wrapped(remember)), settings);
    assert.equal(await noteCount(registry), 1);
    await answer(true);
    assert.equal(await noteCount(registry), 2);
  }
});

test("a standing approval of call_tool approves nothing", async (t) => {
  const [registry, script] = [await withNote(t), new Script(wrapped(forget))];
  const answer = await frameworks.openAiAgents(registry.withSearch(), script, { alwaysApprove: true });
  await answer(true);
  assert.match(script.steps.at(-1).result.error.message, /standing approval/);
});

test("a LangChain step asks about one call, so that the answer is for that one", async (t) => {
  const registry = await withNote(t);
  await registry.call("remember", { title: "13", text: "Text." }, { user: "ada" });
  const step = [["recall", {}], forget, ["forget", { title: "13" }]].map(([name, args], id) => ({
    name,
    args,
    id: `${id}`,
  }));
  const model = new FakeToolCallingModel({ toolCalls: [step, []] });
  const middleware = [toolcribMiddleware(registry, { user: "ada" })];
  const agent = createAgent({ model, middleware, checkpointer: new MemorySaver() });
  const asked = (await agent.invoke({ messages: "Hi" }, thread)).__interrupt__;
  assert.deepEqual(
    asked.map(({ value }) => value.actionRequests[0].args),
    [{ title: "12" }],
  );
  const { messages } = await agent.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), thread);
  assert.match(messages.find(({ tool_call_id: id }) => id === "2").text, /make this call again/);
  assert.equal(await noteCount(registry), 1);
});

test("a run whose user is not found fails, and nobody is asked about a tool that they lack", async (t) => {
  const view = (await withNote(t)).withSearch();
  const run = (user) =>
    generateText(
      vercel.withTools({ model: forVercel(new Script(wrapped(forget))), prompt: "Hi" }, view, { user: () => user }),
    );
  await assert.rejects(run(undefined), /a user must be an id/);
  assert.match((await run({ id: "bob", roles: ["guest"] })).toolResults[0].output.text, /do not include this tool/);
});

test("a tool node pauses only for a step's only call", async (t) => {
  const registry = await withNote(t);
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("tools", new ToolNode(tools(registry.forUser("ada"))))
    .addEdge(START, "tools")
    .compile({ checkpointer: new MemorySaver() });
  const step = (ids) => {
    const calls = ids.map((id) => ({ id, name: "forget", args: { title: "12" } }));
    return graph.invoke({ messages: [new AIMessage({ content: "", tool_calls: calls })] }, thread);
  };
  assert.match((await step(["1", "2"])).messages.at(-1).text, /by itself/);
  assert.deepEqual([(await step(["3"])).__interrupt__.length, await noteCount(registry)], [1, 1]);
  await graph.invoke(new Command({ resume: true }), thread);
  assert.equal(await noteCount(registry), 0);
});
