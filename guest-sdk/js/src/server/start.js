// The `toolset` export of a plugin that is built from an MCP server. The plugin is a client of that server,
// which runs unchanged, on stand-ins for its standard streams.
//
// The snapshot is taken with the server running, so a call only sends `tools/call`. A call for which the
// build's start does not hold, because it has other variables or files, starts the server again.

// @ts-expect-error Only a component has this module.
import { log } from "toolcrib:plugin/context@0.1.0";

import { Copy, Globals } from "../engine/copy.js";
import { grantedVariables } from "../engine/environment.js";
import { loading } from "../engine/loading.js";
import { prepareSpare } from "../engine/spare.js";
import { Trace } from "../engine/trace.js";
import { messageOf } from "../output.js";
import { callTool, handshake, waiting } from "./client.js";
import { INTERNAL_ERROR, connection } from "./connection.js";
import { wantedDirectories } from "./files/adapt.js";
import { filesAreAsAtStart } from "./files/root.js";
import { restartCause, startInBuild } from "./first-start.js";
import { forServer, launch, network, prepareGlobals } from "./launch.js";
import { outcomeOf } from "./outcome.js";
import { isOwn } from "./paths.js";
import { refusals } from "./refusals.js";
import { contents, settings } from "./settings.js";
import { pendingTimers, resumeTimers, runUntil, sleep } from "./timers.js";
import { isNoise, isSecret } from "./variables.js";

/** @import { Link } from "../engine/link.js" */
/** @import { Answer } from "./types.js" */

/** How often a call that starts the server again checks that it is still doing something, in milliseconds. */
const WATCH_INTERVAL = 20;

/** What each call has, unless its configuration has another value. A guess at a secret is its usual placeholder. */
const defaults = Object.entries({
  HOME: "/home",
  ...settings.variables,
  ...Object.fromEntries(Object.entries(settings.guesses).filter(([name]) => isSecret(settings, name))),
});

const waitInCall = waiting(async (isDone) => {
  do await sleep(WATCH_INTERVAL);
  while (!isDone() && network.openRequests + pendingTimers().length > 0);
  return isDone();
});

/** @param {(link: Link) => void} bundle */
export async function start(bundle) {
  prepareGlobals();
  const [globals, instantiate] = [new Globals(), forServer(bundle)];
  const atBuild = new Map([...defaults, ...Object.entries(settings.guesses)]);
  const trace = new Trace(atBuild, (path) => !isOwn(path, contents.home));
  const definitions = await startInBuild(new Copy(instantiate, trace));

  const canHold = restartCause(trace) === undefined;
  // The spare makes the plugin larger, and a variable that the build was given is seldom changed.
  const isLeftOpen = (/** @type {string} */ name) => !isNoise(name) && !defaults.some(([given]) => given === name);
  const mayRestart = !canHold || [...trace.projectVariables].some(isLeftOpen);
  const { readers } = connection;
  const isQuiet = async () => (await runUntil(() => false, 0), connection.readers === readers);
  const spare = mayRestart ? await prepareSpare(instantiate, trace, globals, isQuiet) : undefined;

  connection.reset();
  refusals.needs.clear();
  wantedDirectories.clear();
  loading.trace = trace;
  loading.isActive = false;

  /** @param {Record<string, string>} variables */
  function holdsFor(variables) {
    for (const name of new Set([...atBuild.keys(), ...Object.keys(variables)])) {
      if (variables[name] !== atBuild.get(name) && (trace.listedVariables || trace.variables.has(name))) return false;
    }
    return canHold && filesAreAsAtStart();
  }

  /** @type {(name: string, args: string) => Promise<Answer>} */
  async function restartAndCall(name, args) {
    // If the call then exceeds a limit, this is the only sign of where the time went.
    log("debug", "starting the server again, since the build's start does not apply");
    globals.take();
    if (spare) Object.defineProperties(globalThis, spare.globals);
    const copy = spare?.copy ?? new Copy(instantiate, new Trace());
    loading.trace = copy.trace;
    launch(copy);
    try {
      await handshake(waitInCall, () => sleep(0));
    } catch (error) {
      const message = `the server does not start: ${messageOf(error)}\n${connection.stderr}`.trimEnd();
      return { error: { code: INTERNAL_ERROR, message } };
    }
    return callTool(name, args);
  }

  return {
    definitions: () => definitions,

    /** @type {(name: string, args: string) => Promise<import("../wit.js").Outcome>} */
    async execute(name, args) {
      const variables = grantedVariables();
      for (const [name, value] of defaults) variables[name] ??= value;
      const holds = holdsFor(variables);
      if (holds) resumeTimers();
      return outcomeOf(await (holds ? callTool(name, args) : restartAndCall(name, args)), trace, !holds);
    },
  };
}
