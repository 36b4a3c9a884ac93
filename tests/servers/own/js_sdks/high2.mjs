#!/usr/bin/env node
// A server on version 2 of the SDK, with `McpServer`. The test bundles it, as a release would.

import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

// In the bundle, these go through the banner's `require`.
const { version } = await Promise.resolve(require(["..", "package.json"].join("/")));
const { basename } = require("node:path");

serveStdio(() => {
  const server = new McpServer({ name: "high2", version }, { instructions: `Shout, in ${basename("/v/" + version)}.` });
  const shape = z.object({ text: z.string() });
  server.registerTool("shout", { description: "Shouts.", inputSchema: shape, outputSchema: shape }, ({ text }) => ({
    content: [{ type: "text", text: text.toUpperCase() }],
    structuredContent: { text: text.toUpperCase() },
  }));
  server.registerTool("fail", {}, () => {
    throw new Error("it failed");
  });
  return server;
});
