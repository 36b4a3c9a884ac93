// The benchmark's tool on the official TypeScript SDK. The arguments are the SDK's major version, and `http` to
// serve on a free port instead of stdio.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";

import { z } from "zod";

const [version, transport = "stdio"] = process.argv.slice(2);
const modules = {
  1: {
    server: "@modelcontextprotocol/sdk/server/mcp.js",
    stdio: "@modelcontextprotocol/sdk/server/stdio.js",
    http: "@modelcontextprotocol/sdk/server/streamableHttp.js",
  },
  2: {
    server: "@modelcontextprotocol/server",
    stdio: "@modelcontextprotocol/server/stdio",
    http: "@modelcontextprotocol/node",
  },
}[version];
const [{ McpServer }, transports] = await Promise.all([import(modules.server), import(modules[transport])]);

function words() {
  const server = new McpServer({ name: "words", version: "1.0.0" });
  server.registerTool(
    "word_count",
    { description: "Counts the words in a text.", inputSchema: z.object({ text: z.string() }) },
    ({ text }) => {
      const count = { words: text.match(/\S+/g)?.length ?? 0 };
      return { content: [{ type: "text", text: JSON.stringify(count) }], structuredContent: count };
    },
  );
  return server;
}

/** Each session keeps its server, and answers in plain JSON. That is the SDK's quickest way. */
function serveHttp() {
  const Transport = transports.StreamableHTTPServerTransport ?? transports.NodeStreamableHTTPServerTransport;
  const sessions = new Map();
  const listener = createServer(async (request, response) => {
    let session = sessions.get(request.headers["mcp-session-id"]);
    if (!session) {
      const onsessioninitialized = (id) => sessions.set(id, session);
      session = new Transport({ sessionIdGenerator: randomUUID, enableJsonResponse: true, onsessioninitialized });
      await words().connect(session);
    }
    await session.handleRequest(request, response);
  });
  // A connection waits while the other servers have their rounds.
  listener.keepAliveTimeout = 0;
  listener.listen(0, "127.0.0.1", () => console.error(`http://127.0.0.1:${listener.address().port}/mcp`));
}

if (transport === "http") serveHttp();
else await words().connect(new transports.StdioServerTransport());
