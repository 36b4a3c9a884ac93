// Finds the tools among a main file's exports.

import { define } from "./definition.js";
import { messageOf } from "./output.js";
import { recordOf } from "./tool.js";

/** @import { Definition } from "../types/testing.js" */
/** @import { ToolRecord } from "./tool.js" */

/**
 * Returns the exported tools by name.
 * @param {object} exports
 */
export function findTools(exports) {
  /** @type {Map<string, ToolRecord>} */
  const tools = new Map();
  for (const [key, exported] of Object.entries(exports)) {
    const isList = Array.isArray(exported);
    for (const value of isList ? exported : [exported]) {
      const record = recordOf(value);
      if (!record) continue;
      const name = record.options.name ?? (isList || key === "default" ? undefined : key);
      if (name === undefined) {
        throw new TypeError(`a tool in the export \`${key}\` needs a \`name\`, or a named export of its own`);
      }
      // One tool may be exported twice under the same name.
      if (tools.has(name) && tools.get(name) !== record) throw new TypeError(`two tools are named \`${name}\``);
      tools.set(name, record);
    }
  }
  if (tools.size === 0) {
    throw new TypeError("the main file exports no tool: write `export const name = tool({ description }, () => ...)`");
  }
  return tools;
}

/**
 * Returns the exported tools in the order of their creation. The module's own order would be alphabetical.
 *
 * @param {object} exports
 * @returns {(ToolRecord & { definition: Definition })[]}
 */
export function collect(exports) {
  return Array.from(findTools(exports))
    .sort(([, a], [, b]) => a.position - b.position)
    .map(([name, record]) => {
      try {
        return { ...record, definition: define(name, record.options) };
      } catch (cause) {
        throw new TypeError(`tool \`${name}\`: ${messageOf(cause)}`, { cause });
      }
    });
}
