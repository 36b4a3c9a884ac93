// A server on version 2 of the SDK, with `Server`.

import { Server } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const inputSchema = { type: "object", properties: { text: { type: "string" } } };
const server = new Server({ name: "low2", version: "1" }, { capabilities: { tools: {} }, instructions: "Shout." });
server.setRequestHandler("tools/list", () => ({
  tools: [
    { name: "shout", description: "Shouts.", inputSchema },
    { name: "fail", inputSchema },
  ],
}));
server.setRequestHandler("tools/call", ({ params }) => {
  if (params.name === "fail") throw new Error("it failed");
  return { content: [{ type: "text", text: params.arguments.text.toUpperCase() }] };
});
await server.connect(new StdioServerTransport());
