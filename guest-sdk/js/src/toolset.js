// The component's `toolset` export.
//
// `createToolset` runs once, at build time, and each call starts from a snapshot of the engine's
// memory taken afterwards. So it does as much of the work as possible, leaving little to `execute`.

import { parseArguments } from "./arguments.js";
import { collect, findTools } from "./collect.js";
import { createContext } from "./context.js";
import { ToolError, encode, messageOf } from "./output.js";
import { describeError } from "./report.js";
import { isFromLibrary } from "./schema.js";
import { warm } from "./warm.js";

/** @import * as wit from "./wit.js" */

/** SpiderMonkey throws this string, not an Error, when memory cannot grow. */
const OUT_OF_MEMORY = "out of memory";

/**
 * @param {object} exports The exports of the project's main file.
 * @param {wit.Host} host
 */
export function createToolset(exports, host) {
  const tools = collect(exports);
  for (const { options, definition } of tools) {
    if (options.input && isFromLibrary(options.input)) warm(options.input, definition.schema);
  }
  /** @type {wit.Definition[]} */
  const definitions = tools.map(({ definition: { name, description, schema, metadata } }) => ({
    name,
    description,
    schema: JSON.stringify(schema),
    metadata: Object.keys(metadata).length > 0 ? JSON.stringify(metadata) : undefined,
  }));
  return { definitions: () => definitions, execute: createExecutor(exports, host) };
}

/**
 * @param {object} exports
 * @param {wit.Host} host
 */
export function createExecutor(exports, host) {
  const context = createContext(host);
  const byName = findTools(exports);

  /**
   * @param {unknown} thrown
   * @returns {wit.Outcome}
   */
  function failure(thrown) {
    // An uncaught Error becomes a trap, which lets the host report that the memory limit was exceeded.
    if (thrown === OUT_OF_MEMORY) throw new Error(OUT_OF_MEMORY);
    try {
      if (thrown instanceof ToolError) return { tag: "err", val: encode(thrown.output, false) };
      if (thrown instanceof Error) host.log("warn", describeError(thrown));
      return { tag: "err", val: encode(messageOf(thrown), false) };
    } catch (encodingError) {
      return {
        tag: "err",
        val: encode(`the tool failed, and its error could not be encoded: ${encodingError}`, false),
      };
    }
  }

  /**
   * @param {string} name
   * @param {string} args
   * @returns {wit.Outcome | Promise<wit.Outcome>}
   */
  return function execute(name, args) {
    try {
      const tool = byName.get(name);
      if (!tool) throw new ToolError(`this plugin has no tool named \`${name}\``);
      const hasOutputSchema = tool.options.output !== undefined;
      const result = tool.run(parseArguments(args), context);
      if (!isThenable(result)) return { tag: "ok", val: encode(result, hasOutputSchema) };
      return Promise.resolve(result)
        .then((value) => /** @type {const} */ ({ tag: "ok", val: encode(value, hasOutputSchema) }))
        .catch(failure);
    } catch (thrown) {
      return failure(thrown);
    }
  };
}

/**
 * @param {unknown} value
 * @returns {value is PromiseLike<unknown>}
 */
function isThenable(value) {
  return typeof value === "object" && value !== null && "then" in value && typeof value.then === "function";
}
