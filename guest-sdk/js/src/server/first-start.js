// Starts the server during the build, and reports to `toolchain/server/build.js` what the start needed.

import { PLACEHOLDER_HOST } from "../engine/placeholders.js";
import { messageOf } from "../output.js";
import { handshake, waiting } from "./client.js";
import { connection, print } from "./connection.js";
import { start as filesAtStart } from "./files/root.js";
import { launch, network } from "./launch.js";
import { needsOfStart } from "./needs.js";
import { definitionsOf } from "./outcome.js";
import { REPORT_PREFIX } from "./paths.js";
import { refusals } from "./refusals.js";
import { settings } from "./settings.js";
import { pendingTimers, runUntil } from "./timers.js";
import { isNoise } from "./variables.js";
import { warmUp } from "./warm.js";

/** @import { Copy } from "../engine/copy.js" */
/** @import { Trace } from "../engine/trace.js" */
/** @import { Report } from "./types.js" */

/** Timers that the start leaves for this many milliseconds later are taken as part of it. */
const SETTLING_TIME = 50;

const settle = () => runUntil(() => false, SETTLING_TIME);
const waitInBuild = waiting(runUntil);

/** Returns the tools' definitions. @param {Copy} copy */
export async function startInBuild(copy) {
  try {
    launch(copy);
    const { tools, instructions } = await handshake(waitInBuild, settle);
    if (JSON.stringify(tools).includes(PLACEHOLDER_HOST)) {
      throw new Error("a tool's definition contains a made-up value, but definitions are fixed by the build");
    }
    await settle();
    if (connection.ending) throw new Error(connection.ending);
    const effects = () => [restartCause(copy.trace), pendingTimers().length, connection.ending].join();
    const before = effects();
    if (settings.warmsUp && !restartCause(copy.trace)) await warmUp(tools, waitInBuild);
    report(copy.trace, { warmUpHadEffects: effects() !== before });
    return definitionsOf(tools, instructions, needsOfStart(tools));
  } catch (error) {
    report(copy.trace, { failure: messageOf(error) });
    throw error;
  }
}

/** Says why no call can use the snapshot, if none can. @param {Trace} trace */
export function restartCause({ wantedHost }) {
  if (network.wasWantedByBuild) return "uses the network";
  if (filesAtStart.used) return `uses files (${filesAtStart.used})`;
  return wantedHost ? "draws secure random values" : undefined;
}

/** @type {(trace: Trace, outcome: Pick<Report, "failure" | "warmUpHadEffects">) => void} */
function report(trace, outcome) {
  /** @type {Report} */
  const facts = {
    ...outcome,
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
