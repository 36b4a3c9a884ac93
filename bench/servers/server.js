// The benchmark's tool on the official TypeScript SDK. The argument is the SDK's major version.

import { z } from "zod";

const modules = {
  1: ["@modelcontextprotocol/sdk/server/mcp.js", "@modelcontextprotocol/sdk/server/stdio.js"],
  2: ["@modelcontextprotocol/server", "@modelcontextprotocol/server/stdio"],
}[process.argv[2]];
const [{ McpServer }, { StdioServerTransport }] = await Promise.all(modules.map((name) => import(name)));

const server = new McpServer({ name: "words", version: "1.0.0" });
server.registerTool(
  "word_count",
  { description: "Counts the words in a text.", inputSchema: z.object({ text: z.string() }) },
  ({ text }) => {
    const count = { words: text.match(/\S+/g)?.length ?? 0 };
    return { content: [{ type: "text", text: JSON.stringify(count) }], structuredContent: count };
  },
);
await server.connect(new StdioServerTransport());
