// Records what a server tries that no plugin can do. It may swallow the error, or replace it with a vague one.

import { NO_PROCESSES, NO_SOCKETS, NO_THREADS } from "../node/unsupported.js";

const PHRASES = new Map([
  [NO_PROCESSES, "a subprocess"],
  [NO_SOCKETS, "a socket"],
  [NO_THREADS, "a worker thread"],
]);

export const refusals = {
  /** Phrases that continue "the server needs". @type {Set<string>} */
  needs: new Set(),
  triedToListen: false,
};

/** Called for each error about a part of Node that a plugin lacks. @type {(what: string, reason: string) => void} */
export function noteUnsupported(what, reason) {
  const phrase = PHRASES.get(reason);
  if (phrase) refusals.needs.add(phrase);
  if (/\.(create(Secure)?Server|Server|listen)$/.test(what)) refusals.triedToListen = true;
}

/** The MCP SDKs throw without asking a client that lacks the capability. @param {string} complaint */
export function noteMissingCapability(complaint) {
  const [, need] = /does not support (?:\w+ )?(sampling|elicitation|roots)/.exec(complaint) ?? [];
  if (need) refusals.needs.add(need);
}
