// Connects the project's tools to the real host.

// @ts-expect-error Only a component has this module.
import * as context from "toolcrib:plugin/context@0.1.0";
// @ts-expect-error Only a component has this module.
import * as state from "toolcrib:plugin/state@0.1.0";

import "../node/globals/install.js";
import { createExecutor, createToolset } from "../toolset.js";

/**
 * @param {object} main The exports of the project's main file.
 * @param {boolean} isBuild A call has no use for the definitions.
 */
export function toolsetOf(main, isBuild) {
  const host = { ...context, ...state };
  return isBuild ? createToolset(main, host) : { definitions: () => [], execute: createExecutor(main, host) };
}
