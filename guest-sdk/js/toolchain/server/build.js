// Makes an MCP server into a plugin: bundles it, and takes the snapshot once it has started and listed its tools.

import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { MAX_ATTEMPTS } from "../../src/engine/placeholders.js";
import { REPORT_PREFIX } from "../../src/server/paths.js";
import { preparedEngine } from "../engine.js";
import { StartFailure, snapshot } from "../snapshot.js";
import { bundleServer } from "./bundle.js";
import { findEntry } from "./entry.js";
import { complaintOf, explainFailure } from "./explain.js";
import { retireFreeMemory } from "./free-memory.js";
import { notesOn } from "./notes.js";
import { Project } from "./project.js";
import { nextGuesses } from "./variables.js";

/** @import { Report, Request } from "../../src/server/types.js" */
/** @typedef {{ guesses: Record<string, string>, output: string, report?: Report, memory?: Uint8Array }} Attempt */

/** The maximum number of guesses in a row that change nothing, since each takes seconds. */
const MAX_USELESS = 4;
/** The maximum number of UUIDs that a start can draw and keep in the snapshot. */
const MAX_UUIDS = 16;

/**
 * @param {string} tools The folder where the toolchain's packages are installed.
 * @param {string} folder The temporary project.
 * @param {string} outfile
 * @param {string} requestFile
 */
export async function buildServer(tools, folder, outfile, requestFile) {
  /** @type {Request} */
  const request = JSON.parse(readFileSync(requestFile, "utf8"));
  const project = new Project(folder, request.package);
  const bundled = await bundleServer(project, findEntry(project, request.entry), { tools, outfile });
  const engine = await preparedEngine(tools);

  /**
   * Each attempt has a new engine, so one that fails leaves nothing in the snapshot.
   * @type {(guesses: Attempt["guesses"], warmsUp?: boolean) => Attempt}
   */
  function attempt(guesses, warmsUp = true) {
    const uuids = Array.from({ length: MAX_UUIDS }, () => randomUUID());
    const settings = `globalThis.__toolcribSettings = ${JSON.stringify({ ...request, guesses, uuids, warmsUp })};`;
    writeFileSync(join(dirname(outfile), "settings.js"), settings);
    try {
      const { memory, output } = snapshot(engine, outfile, retireFreeMemory);
      const done = { guesses, memory, ...splitReport(output) };
      return warmsUp && done.report?.warmUpHadEffects ? attempt(guesses, false) : done;
    } catch (error) {
      if (!(error instanceof StartFailure)) throw error;
      return { guesses, ...splitReport(error.message) };
    }
  }

  const { memory, report } = search(request, attempt);
  return { engine, memory, notes: notesOn({ request, report, project, tools, ...bundled }) };
}

/**
 * Returns the attempt that succeeds with the fewest made-up variables.
 *
 * @param {Request} request
 * @param {(guesses: Attempt["guesses"]) => Attempt} attempt
 */
function search(request, attempt) {
  const first = attempt({});
  let last = first;
  for (let count = 1, useless = 0; !last.memory && count < MAX_ATTEMPTS && useless < MAX_USELESS; count++) {
    const complaint = complaintOf(last);
    const next = last.report && nextGuesses(request, last.guesses, last.report, complaint);
    if (!next) break;
    last = attempt(next.guesses);
    useless = next.isNamed || complaintOf(last) !== complaint ? 0 : useless + 1;
  }
  if (!last.memory) throw new Error(explainFailure(request, first, last));

  // The last guess made the difference, but those before it may have been wrong.
  for (const name of Object.keys(last.guesses).slice(0, -1)) {
    const fewer = attempt(Object.fromEntries(Object.entries(last.guesses).filter(([other]) => other !== name)));
    if (fewer.memory) last = fewer;
  }
  const { memory, report } = last;
  if (!memory || !report) throw new Error("the server's start left no report");
  return { memory, report };
}

/**
 * @param {string} output
 * @returns {Pick<Attempt, "output" | "report">}
 */
function splitReport(output) {
  const [, json, rest = ""] = new RegExp(`^[^]*${REPORT_PREFIX}(.*)([^]*)`).exec(output) ?? [];
  return json ? { report: JSON.parse(json), output: rest } : { output };
}
