// Starts one copy of the server's modules, as Node would start its main script.

import { guardLoading, loading } from "../engine/loading.js";
import "../engine/prepare.js";
import { messageOf } from "../output.js";
import { reportTimerErrors } from "../report.js";
import { connection } from "./connection.js";
import { adaptFiles } from "./files/adapt.js";
import { createModules } from "./modules.js";
import { ROOT } from "./paths.js";
import { noteUnsupported } from "./refusals.js";
import { contents, settings } from "./settings.js";
import { imitateV8Stacks } from "./stacks.js";
import { installTimers } from "./timers.js";
import { sawServer } from "./warm.js";

/** @import { Copy } from "../engine/copy.js" */
/** @import { Link } from "../engine/link.js" */

export const network = { wasWantedByBuild: false, openRequests: 0 };

/** Prepares the globals that all copies share. */
export function prepareGlobals() {
  reportTimerErrors(globalThis, onUncaught);
  guardLoading(globalThis);
  installTimers();
  imitateV8Stacks();
  addNodeGlobals();
  // A server often names its session with a UUID, which should then be the same in every call. Other secure
  // random values may be keys or a generator's pool, so a start that draws those runs again in each call.
  const { randomUUID } = crypto;
  Reflect.set(crypto, "randomUUID", () => (loading.isActive && settings.uuids.pop()) || randomUUID());
  const send = globalThis.fetch;
  globalThis.fetch = async function fetch(input, init = undefined) {
    if (loading.isActive) {
      network.wasWantedByBuild = true;
      loading.trace.wantHost();
      throw new TypeError("fetch failed", { cause: new Error("a build has no network") });
    }
    network.openRequests++;
    try {
      return await send(input, init);
    } finally {
      network.openRequests--;
    }
  };
  Object.assign(globalThis, { __toolcribOnUnsupported: noteUnsupported });
  // Each copy has its own, which writes to its standard streams, and which the server may change.
  Reflect.deleteProperty(globalThis, "console");
}

function addNodeGlobals() {
  // These only feed a profiler.
  for (const name of ["mark", "measure", "clearMarks", "clearMeasures"])
    Reflect.set(performance, name, () => undefined);
  // The engine's own insists on its second argument.
  globalThis.CustomEvent = new Proxy(CustomEvent, {
    construct: (target, [type, options = {}], derived) => Reflect.construct(target, [type, options], derived),
  });
}

/** @param {unknown} error */
function onUncaught(error) {
  // SpiderMonkey throws this string. As a trap, it lets the host report that the memory limit was exceeded.
  if (error === "out of memory") throw new Error(error);
  if (connection.ending) return;
  try {
    if (Object(globalThis).process.emit("uncaughtException", error, "uncaughtException")) return;
  } catch {
    // The listener has failed too, or has exited.
  }
  // Only the server's own frames have a file and a line.
  const stack = String(Object(error).stack ?? messageOf(error)).replace(/\n {4}at .*\bplugin\.js:\d+\)/g, "");
  connection.writeStderr(`${stack}\n`);
  connection.end(`it crashed: ${messageOf(error)}`);
}

/**
 * Returns a function that instantiates the bundle with what a server's modules need.
 * @param {(link: Link) => void} instantiate
 */
export const forServer = (instantiate) => (/** @type {Link} */ link) => {
  const [modules, { track }] = [createModules(link), link];
  const argv = ["/usr/bin/node", `${ROOT}/${contents.main}`, ...settings.arguments];
  link.server = { ...modules, argv, connection, adaptFiles, sawServer };
  link.track = (definition, load) => (modules.adaptModule(Object(definition)), track(definition, load));
  instantiate(link);
};

/** Does not wait for the top level, which may itself wait for the client. @param {Copy} copy */
export function launch({ link }) {
  connection.input = link.node().input;
  link.main().catch(onUncaught);
}
