/**
 * Gives a registry's tools to the OpenAI Agents SDK.
 *
 * @example
 * const agent = withTools(new Agent({ name: "Assistant" }), registry);
 * @module
 */

import * as sdk from "@openai/agents-core";
import { type WithTools, adapterFor } from "./openai-agents-adapter.js";

/**
 * Returns a clone of `agent` that offers a view's current tools at each turn, and adds their rules to its
 * instructions. `agent` is unchanged, so it can be the base for each user's view. Clones of the result keep the tools.
 *
 * The session is the run's `groupId`, which the SDK uses for a chat thread, or else the run itself. With tracing off
 * the SDK does not show the `groupId`, so give a `session`. A function that is given as an option gets the `RunContext`.
 */
export const withTools: WithTools = adapterFor(sdk);
