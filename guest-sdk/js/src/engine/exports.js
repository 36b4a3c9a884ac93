// Connects the project's tools to the real host.

// @ts-expect-error Only a component has this module.
import * as context from "toolcrib:plugin/context@0.1.0";
// @ts-expect-error Only a component has this module.
import * as state from "toolcrib:plugin/state@0.1.0";
// @ts-expect-error Only a component has this module.
import * as tools from "toolcrib:plugin/tools@0.1.0";

import "../node/globals/install.js";
import { createExecutor, createToolset } from "../toolset.js";
import { awaitableTools } from "./tools.js";

/**
 * @param {object} main The exports of the project's main file.
 * @param {boolean} isBuild A call has no use for the definitions.
 * @param {typeof import("./loop.js").loop} loop The engine's, since each copy of the bundle has its own modules.
 */
export function toolsetOf(main, isBuild, loop) {
  const host = { ...context, ...state, tools: awaitableTools(tools, loop) };
  return isBuild ? createToolset(main, host) : { definitions: () => [], execute: createExecutor(main, host) };
}
