// Runs the path of a call once before the snapshot. The engine compiles a function when it is first called,
// and schema libraries do the same, so otherwise every call would. None of the server's tools is called.

import { warm } from "../warm.js";
import { callTool } from "./client.js";

/** @import { Wait } from "./client.js" */
/** @import { Tool } from "./types.js" */

const NAME = "toolcrib-warm-up";
const RESULT = { content: [{ type: "text", text: "" }], structuredContent: {} };

/** The MCP SDK's `McpServer` objects that have tools. @type {Set<any>} */
const servers = new Set();

/** The toolchain has the SDK call this as it registers a tool. @type {<Server>(server: Server) => Server} */
export const sawServer = (server) => (servers.add(server), server);

/**
 * @param {Tool[]} tools
 * @param {Wait} wait
 */
export async function warmUp(tools, wait) {
  for (const { _registeredTools: registered } of servers) {
    for (const tool of tools) {
      for (const key of /** @type {const} */ (["inputSchema", "outputSchema"])) {
        const schema = registered[tool.name]?.[key];
        if (schema?.["~standard"] && tool[key]) warm(schema, tool[key]);
      }
    }
    // The SDK's versions have different names for the function.
    const run = async () => RESULT;
    registered[NAME] = { enabled: true, callback: run, handler: run, executor: run };
    await wait(callTool(NAME, "{}"));
    delete registered[NAME];
  }
}
