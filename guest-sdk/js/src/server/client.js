// The MCP requests that the client makes.

import { connection } from "./connection.js";

/** @import { Answer, Tool } from "./types.js" */
/** @typedef {(answer: Promise<Answer>) => Promise<Answer>} Wait Ends the connection if no answer can come. */

/** The maximum number of pages of tools, and of tools, so that a server cannot list for ever. */
const [MAX_PAGES, MAX_TOOLS] = [100, 10_000];

const GREETING = JSON.stringify({
  protocolVersion: "2025-11-25",
  capabilities: {},
  clientInfo: { name: "toolcrib", version: "1" },
});

/**
 * Does what any client does before its first call. A server may count on all of it.
 *
 * @param {Wait} wait
 * @param {() => Promise<unknown>} settle Gives the server time to add the tools that it adds once it has a client.
 * @returns {Promise<{ tools: Tool[], instructions: unknown }>}
 */
export async function handshake(wait, settle) {
  /** @type {(method: string, params: string) => Promise<any>} */
  async function ask(method, params) {
    const { result, error } = await wait(connection.request(method, params));
    if (error) throw new Error(connection.ending ?? `it answered ${method} with an error: ${error.message}`);
    return result;
  }

  const { capabilities, instructions } = await ask("initialize", GREETING);
  connection.notify("notifications/initialized");
  // Some servers declare logging, and have no handler for this.
  if (capabilities?.logging) await wait(connection.request("logging/setLevel", '{"level":"debug"}'));
  await settle();

  /** @type {Tool[]} */
  const tools = [];
  for (let pages = 0, cursor; pages < MAX_PAGES && tools.length <= MAX_TOOLS; pages++) {
    const page = await ask("tools/list", JSON.stringify({ cursor }));
    const isValid =
      Array.isArray(page.tools) && page.tools.every((/** @type {any} */ it) => typeof it?.name === "string");
    if (!isValid) throw new Error("its answer to tools/list is not a list of tools with names");
    for (const tool of page.tools) tools.push(tool);
    cursor = page.nextCursor;
    if (!cursor && tools.length === 0) throw new Error("it lists no tools, and a plugin can offer nothing else");
    if (!cursor && tools.length <= MAX_TOOLS) return { tools, instructions };
  }
  throw new Error(`it lists more than ${MAX_TOOLS} tools, or more than ${MAX_PAGES} pages of them`);
}

/**
 * @param {string} name
 * @param {string} args JSON. A line break in it can only be white space.
 */
export const callTool = (name, args) =>
  connection.request(
    "tools/call",
    `{"name":${JSON.stringify(name)},"arguments":${args.replaceAll("\n", " ")},"_meta":{"progressToken":1}}`,
  );

/**
 * @param {(isDone: () => boolean) => Promise<boolean>} watch Ends when the answer has come, or cannot come, and says which.
 * @returns {Wait}
 */
export const waiting = (watch) => (answer) => {
  let isDone = false;
  watch(() => isDone).then(
    (isAnswered) => isAnswered || connection.end("it stopped without answering on its standard output"),
  );
  return answer.finally(() => (isDone = true));
};
