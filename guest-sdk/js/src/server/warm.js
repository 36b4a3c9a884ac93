// Runs the path of a call before the snapshot. The engine and the schema libraries fill caches as they go,
// which every call would otherwise fill again. None of the server's tools is called: each has a twin for
// this, with the same schemas, that does nothing.

import { callTool } from "./client.js";
import { connection } from "./connection.js";

/** @import { Wait } from "./client.js" */
/** @import { Tool } from "./types.js" */

const TWIN = "toolcrib-warm-up";

/** The engine starts to cache for a function after ten runs. */
const ROUNDS = 12;
/** The maximum number of tools that get a twin, and the maximum depth of a sample, to bound the build's time. */
const [MAX_TOOLS, MAX_DEPTH] = [100, 5];

/** @type {Record<string, unknown>} */
const SAMPLES = { string: "a", number: 1, integer: 1, boolean: true };

/** The MCP SDK's `McpServer` objects that have tools. @type {Set<any>} */
const servers = new Set();

/** The toolchain has the SDK call this as it registers a tool. @type {<Server>(server: Server) => Server} */
export const sawServer = (server) => (servers.add(server), server);

/** Returns a value that has every part of a JSON Schema, and is likely to be valid. @type {(schema: any, depth?: number) => unknown} */
function sample(schema, depth = 0) {
  if (Object(schema) !== schema || depth > MAX_DEPTH) return null;
  const [branch] = schema.anyOf ?? schema.oneOf ?? [];
  if (branch) return sample(branch, depth + 1);
  if (schema.type === "array") return [sample(schema.items, depth + 1)];
  if (schema.type !== "object") return schema.const ?? schema.enum?.[0] ?? SAMPLES[schema.type] ?? null;
  const fields = Object.entries(schema.properties ?? {});
  return Object.fromEntries(fields.map(([name, field]) => [name, sample(field, depth + 1)]));
}

/**
 * @param {Tool[]} tools
 * @param {Wait} wait
 */
export async function warmUp(tools, wait) {
  for (let round = 0; round < ROUNDS; round++) await wait(connection.request("ping"));
  for (const { _registeredTools: registered } of servers) {
    const own = tools.filter(({ name }) => Object.hasOwn(registered, name)).slice(0, MAX_TOOLS);
    for (let index = 0; own.length > 0 && index < Math.max(ROUNDS, own.length); index++) {
      const { name, inputSchema, outputSchema } = /** @type {Tool} */ (own[index % own.length]);
      const structuredContent = sample(outputSchema) ?? undefined;
      const run = async () => ({ content: [{ type: "text", text: "" }], structuredContent });
      // The SDK's versions have different names for the function.
      registered[TWIN] = { ...registered[name], execution: undefined, callback: run, handler: run, executor: run };
      await wait(callTool(TWIN, JSON.stringify(sample(inputSchema))));
    }
    delete registered[TWIN];
  }
}
