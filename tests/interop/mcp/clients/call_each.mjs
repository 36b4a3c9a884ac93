// Lists and calls every tool at the URL in SERVER with version 1 of the official TypeScript client, which
// checks each result against its output schema. Prints each tool's data, or else its first text.
import process from "node:process";
import { URL } from "node:url";

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const client = new Client({ name: "test", version: "1" });
await client.connect(new StreamableHTTPClientTransport(new URL(process.env.SERVER)));
const report = {};
for (const { name } of (await client.listTools()).tools) {
  const result = await client.callTool({ name, arguments: {} });
  report[name] = result.structuredContent ?? result.content[0].text;
}
await client.close();
process.stdout.write(JSON.stringify(report));
