// Makes an MCP server into a plugin: bundles it, and takes the snapshot once it has started and listed its tools.

import { readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { MAX_ATTEMPTS } from "../../src/engine/placeholders.js";
import { REPORT_PREFIX } from "../../src/server/paths.js";
import { preparedEngine } from "../engine.js";
import { StartFailure, snapshot } from "../snapshot.js";
import { bundleServer } from "./bundle.js";
import { findEntry } from "./entry.js";
import { complaintOf, explainFailure } from "./explain.js";
import { notesOn } from "./notes.js";
import { Project } from "./project.js";
import { nextGuesses } from "./variables.js";

/** @import { Report, Request } from "../../src/server/types.js" */
/** @typedef {{ guesses: Record<string, string>, output: string, report?: Report, memory?: Uint8Array }} Attempt */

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

  /** Each attempt has a new engine, so one that fails leaves nothing in the snapshot. @param {Attempt["guesses"]} guesses */
  function attempt(guesses) {
    const settings = `globalThis.__toolcribSettings = ${JSON.stringify({ ...request, guesses })};`;
    writeFileSync(join(dirname(outfile), "settings.js"), settings);
    try {
      const { memory, output } = snapshot(engine, outfile);
      return { guesses, memory, ...splitReport(output) };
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
  for (let count = 1; !last.memory && last.report && count < MAX_ATTEMPTS; count++) {
    const guesses = nextGuesses(request, last.guesses, last.report, complaintOf(last));
    if (!guesses) break;
    const earlier = last;
    last = attempt(guesses);
    // No variable gives a server what a plugin lacks, unless it chose that for want of one.
    if (!last.memory && last.report?.refused.length && earlier.report?.refused.length) break;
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
