// Drives a server with an official TypeScript client, and prints what it saw. official.rs sets PLAN.
import { copyFile } from "node:fs/promises";
import process from "node:process";
import { URL } from "node:url";

const plan = JSON.parse(process.env.PLAN);
const report = { progress: [], logs: [] };
const changed = Promise.withResolvers();
const onLog = ({ params }) => void report.logs.push(params.data);
// `onprogress` would miss a report that arrives in the same read as the result.
const onProgress = ({ params }) => void report.progress.push(params.progress);
const identity = { name: "test", version: "1" };

function transport({ StdioClientTransport, StreamableHTTPClientTransport }) {
  if (!plan.url) return new StdioClientTransport({ command: plan.argv[0], args: plan.argv.slice(1) });
  const headers = { authorization: `Bearer ${plan.token}` };
  return new StreamableHTTPClientTransport(new URL(plan.url), { requestInit: { headers } });
}

async function connectCurrent() {
  const sdk = {
    ...(await import("@modelcontextprotocol/client")),
    ...(await import("@modelcontextprotocol/client/stdio")),
  };
  const client = new sdk.Client(identity, { versionNegotiation: { mode: "auto" } });
  client.setNotificationHandler("notifications/message", onLog);
  client.setNotificationHandler("notifications/progress", onProgress);
  await client.connect(transport(sdk));
  const logging = { [sdk.LOG_LEVEL_META_KEY]: "info" };
  return {
    client,
    version: client.getNegotiatedProtocolVersion(),
    call: (name, args, meta) => client.callTool({ name, arguments: args, _meta: { ...logging, ...meta } }),
    async listen() {
      client.setNotificationHandler("notifications/tools/list_changed", changed.resolve);
      await client.listen({ toolsListChanged: true });
    },
  };
}

async function connectEarlier() {
  const sdk = {
    ...(await import("@modelcontextprotocol/sdk/client/index.js")),
    ...(await import("@modelcontextprotocol/sdk/client/stdio.js")),
    ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
    ...(await import("@modelcontextprotocol/sdk/types.js")),
  };
  const client = new sdk.Client(identity);
  client.setNotificationHandler(sdk.LoggingMessageNotificationSchema, onLog);
  client.setNotificationHandler(sdk.ProgressNotificationSchema, onProgress);
  await client.connect(transport(sdk));
  return {
    client,
    version: sdk.LATEST_PROTOCOL_VERSION,
    call: (name, args, _meta) => client.callTool({ name, arguments: args, _meta }),
    listen: () => client.setNotificationHandler(sdk.ToolListChangedNotificationSchema, changed.resolve),
  };
}

const { client, version, call, listen } = await (plan.current ? connectCurrent() : connectEarlier());
report.version = version;
const { tools } = await client.listTools();
report.read_only = tools.find((tool) => tool.name === "echo").annotations.readOnlyHint;

const rich = await call("rich", {});
report.kinds = rich.content.map((block) => block.type);
report.events = rich._meta["toolcrib/events"];
await call("report", {}, { progressToken: 1 });
report.invalid = (await call("echo", {})).isError;
report.unknown = await call("missing", {}).catch((error) => error.code);

await listen();
await copyFile(plan.plugin, plan.destination);
await changed.promise;
await client.listTools();
report.words = (await call("word_count", { text: "a b c" })).structuredContent.words;

await client.close();
process.stdout.write(JSON.stringify(report));
