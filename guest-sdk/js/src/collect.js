// Finds the tools among a main file's exports.

import { define } from "./definition.js";
import { messageOf } from "./output.js";
import { inspect } from "./tool.js";

/** @import { Definition } from "../types/testing.js" */
/** @import { Made } from "./tool.js" */

/**
 * The tools in the order in which they were made, since a module lists its exports alphabetically.
 *
 * @param {object} exports
 * @returns {(Made & { definition: Definition })[]}
 */
export function collect(exports) {
  /** @type {Map<string, Made>} */
  const tools = new Map();
  for (const [key, exported] of Object.entries(exports)) {
    const isList = Array.isArray(exported);
    for (const value of isList ? exported : [exported]) {
      const made = inspect(value);
      if (!made) continue;
      const name = made.options.name ?? (isList || key === "default" ? undefined : key);
      if (name === undefined) {
        throw new TypeError(`a tool in the export \`${key}\` needs a \`name\`, or a named export of its own`);
      }
      if ((tools.get(name) ?? made) !== made) throw new TypeError(`two tools are named \`${name}\``);
      tools.set(name, made);
    }
  }
  if (tools.size === 0) {
    throw new TypeError("the main file exports no tool: write `export const name = tool({ description }, () => ...)`");
  }
  return Array.from(tools)
    .sort(([, a], [, b]) => a.position - b.position)
    .map(([name, made]) => {
      try {
        return { ...made, definition: define(name, made.options) };
      } catch (cause) {
        throw new TypeError(`tool \`${name}\`: ${messageOf(cause)}`, { cause });
      }
    });
}
