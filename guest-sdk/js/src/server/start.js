// The `toolset` export of a plugin that is built from an MCP server. The plugin is a client of that server,
// which runs unchanged, on stand-ins for its standard streams.
//
// The snapshot is taken with the server running, so a call only sends `tools/call`. A call for which the
// build's start does not hold, because it has other variables or files, starts the server again.

import { Copy, Globals } from "../engine/copy.js";
import { grantedVariables } from "../engine/environment.js";
import { loading } from "../engine/loading.js";
import { PLACEHOLDER_HOST } from "../engine/placeholders.js";
import { prepareSpare } from "../engine/spare.js";
import { Trace } from "../engine/trace.js";
import { messageOf } from "../output.js";
import { callTool, handshake } from "./client.js";
import { INTERNAL_ERROR, connection, print } from "./connection.js";
import { wantedDirectories } from "./files/adapt.js";
import { filesAreAsAtStart, start as filesAtStart } from "./files/root.js";
import { forServer, launch, network, prepareGlobals } from "./launch.js";
import { needsOfStart } from "./needs.js";
import { definitionsOf, outcomeOf } from "./outcome.js";
import { REPORT_PREFIX, isOwn } from "./paths.js";
import { refusals } from "./refusals.js";
import { contents, settings } from "./settings.js";
import { pendingTimers, resumeTimers, runUntil, sleep } from "./timers.js";
import { isNoise, isSecret } from "./variables.js";
import { warmUp } from "./warm.js";

/** @import { Link } from "../engine/link.js" */
/** @import { Wait } from "./client.js" */
/** @import { Answer, Report } from "./types.js" */

/** Timers that the start leaves for this many milliseconds later are taken as part of it. */
const SETTLING_TIME = 50;
/** How often a call that starts the server again checks that it is still doing something, in milliseconds. */
const WATCH_INTERVAL = 20;
const SILENT = "it stopped without answering on its standard output";

/** What each call has, unless its configuration has another value. A guess at a secret is its usual placeholder. */
const defaults = Object.entries({
  HOME: "/home",
  ...settings.variables,
  ...Object.fromEntries(Object.entries(settings.guesses).filter(([name]) => isSecret(settings, name))),
});

/** @type {(watch: (isDone: () => boolean) => Promise<boolean>) => Wait} */
const waiting = (watch) => (answer) => {
  let isDone = false;
  watch(() => isDone).then((isAnswered) => isAnswered || connection.end(SILENT));
  return answer.finally(() => (isDone = true));
};
const waitInBuild = waiting(runUntil);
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
  const mayRestart = !canHold || [...trace.projectVariables].some((name) => !isNoise(name));
  const { readers } = connection;
  const isQuiet = async () => (await runUntil(() => false, 0), connection.readers === readers);
  const spare = mayRestart ? await prepareSpare(instantiate, trace, globals, isQuiet) : undefined;

  // The first run of this is slow, so it is not left to a call.
  outcomeOf({ result: {} }, trace, false);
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
    globals.take();
    if (spare) Object.defineProperties(globalThis, spare.globals);
    const copy = spare?.copy ?? new Copy(instantiate, new Trace());
    loading.trace = copy.trace;
    launch(copy);
    try {
      await handshake(waitInCall);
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

/** Returns the tools' definitions, and tells the toolchain how the start went. @param {Copy} copy */
async function startInBuild(copy) {
  try {
    launch(copy);
    const { tools, instructions } = await handshake(waitInBuild);
    if (JSON.stringify(tools).includes(PLACEHOLDER_HOST)) {
      throw new Error("a tool's definition contains a made-up value, but definitions are fixed by the build");
    }
    await warmUp(tools, waitInBuild);
    await runUntil(() => false, SETTLING_TIME);
    if (connection.ending) throw new Error(connection.ending);
    report(copy.trace, undefined);
    return definitionsOf(tools, instructions, needsOfStart(tools));
  } catch (error) {
    report(copy.trace, messageOf(error));
    throw error;
  }
}

/** @param {Trace} trace */
function restartCause({ wantedHost }) {
  if (network.wasWantedByBuild) return "uses the network";
  if (filesAtStart.used) return `uses files (${filesAtStart.used})`;
  return wantedHost ? "draws secure random values" : undefined;
}

/** @type {(trace: Trace, failure: string | undefined) => void} */
function report(trace, failure) {
  /** @type {Report} */
  const facts = {
    failure,
    stderr: connection.stderr,
    read: [...trace.variables],
    readByOwnCode: [...trace.projectVariables].filter((name) => !isNoise(name)),
    listedVariables: trace.listedVariables,
    guessed: Object.keys(settings.guesses),
    refused: [...refusals.needs],
    triedToListen: refusals.triedToListen,
    usedNetwork: network.wasWantedByBuild,
    hasBackgroundTimer: pendingTimers().some(([, { repeats }]) => repeats),
    restartCause: restartCause(trace),
  };
  print(REPORT_PREFIX + JSON.stringify(facts));
}
