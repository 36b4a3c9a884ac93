// A server on version 1 of the SDK, with `Server`, in CommonJS. It lists its tools in two pages.

const { Server } = require("@modelcontextprotocol/sdk/server/index.js");
const { StdioServerTransport } = require("@modelcontextprotocol/sdk/server/stdio.js");
const { CallToolRequestSchema, ListToolsRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

const inputSchema = { type: "object", properties: { text: { type: "string" } } };

async function main() {
  const { TEAM_ID: team } = process.env;
  if (!team) throw new Error("TEAM_ID is required");
  const server = new Server({ name: "low1", version: "1" }, { capabilities: { tools: {} }, instructions: "Shout." });
  let calls = 0;
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) =>
    params?.cursor
      ? { tools: [{ name: "fail", inputSchema }] }
      : { tools: [{ name: "shout", description: "Shouts.", inputSchema }], nextCursor: "2" },
  );
  server.setRequestHandler(CallToolRequestSchema, ({ params }) => {
    calls++;
    if (params.name === "fail") throw new Error(`call ${calls} of ${team} failed`);
    return { content: [{ type: "text", text: params.arguments.text.toUpperCase() }] };
  });
  await server.connect(new StdioServerTransport());
}

if (require.main === module) main();
