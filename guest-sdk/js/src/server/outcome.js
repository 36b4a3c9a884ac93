// Puts a server's tools and answers in the WIT's records. The host takes them out of the metadata unchanged.

import { connection } from "./connection.js";
import { needsOfCall } from "./needs.js";
import { noteMissingCapability, refusals } from "./refusals.js";

/** @import { Trace } from "../engine/trace.js" */
/** @import { Definition, Outcome } from "../wit.js" */
/** @import { Answer, Tool } from "./types.js" */

const KEY = "toolcrib/server";

/** @type {(tools: Tool[], instructions: unknown, needs: object | undefined) => Definition[]} */
export const definitionsOf = (tools, instructions, needs) =>
  tools.map(({ name, description, inputSchema, ...tool }, index) => ({
    name,
    description: typeof description === "string" ? description : "",
    schema: JSON.stringify(inputSchema ?? { type: "object" }),
    metadata: JSON.stringify(index === 0 ? { [KEY]: { tool, instructions }, needs } : { [KEY]: { tool } }),
  }));

/**
 * @param {Answer} answer
 * @param {Trace} start The start at build time.
 * @param {boolean} hasRestarted
 * @returns {Outcome}
 */
export function outcomeOf({ result, error }, start, hasRestarted) {
  if (error && error.message === connection.ending) {
    error.message = `the server did not finish the call: ${error.message}\n${connection.stderr}`.trimEnd();
  }
  const complaint = error?.message ?? (result?.isError ? String(JSON.stringify(result.content)) : undefined);
  if (complaint) noteMissingCapability(complaint);
  const refused = refusals.needs.size > 0 ? [...refusals.needs] : undefined;
  const needs = needsOfCall(complaint, start, hasRestarted);
  const metadata = JSON.stringify({ [KEY]: { result, error, refused }, needs });
  return { tag: "ok", val: { message: undefined, data: undefined, attachments: [], metadata } };
}
