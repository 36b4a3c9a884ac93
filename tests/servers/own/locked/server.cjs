// A server with no SDK, which builds quickly. Its tool's description names its dependency's version.

const { createInterface } = require("node:readline");
const version = require("@locked/dependency");

const tool = { name: "which", description: `${version} ${process.argv.slice(2)}`, inputSchema: { type: "object" } };
const answers = {
  initialize: { protocolVersion: "2025-11-25", capabilities: {}, serverInfo: { name: "locked", version: "1" } },
  "tools/list": { tools: [tool] },
};

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  if (id) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: answers[method] }));
});
