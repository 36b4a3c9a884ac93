// What the operator could grant, in the form of a tool's `needs` trait.

import { grantedVariables, unsetVariables } from "../engine/environment.js";
import { wantedDirectories } from "./files/adapt.js";
import { namedDirectories } from "./files/root.js";
import { isUnder } from "./paths.js";
import { refusals } from "./refusals.js";
import { settings } from "./settings.js";
import { isNoise, isSecret, namedIn } from "./variables.js";

/** @import { Trace } from "../engine/trace.js" */
/** @import { Tool } from "./types.js" */

/** @type {(variables: string[], directories: Map<string, boolean>) => object | undefined} */
function toNeeds(variables, directories) {
  if (variables.length + directories.size === 0) return undefined;
  const dirs = Array.from(directories, ([guest, write]) => ({ guest, write }));
  /** @type {(inner: typeof dirs[0]) => boolean} */
  const isCovered = (inner) =>
    dirs.some((outer) => outer !== inner && isUnder(inner.guest, outer.guest) && outer.write >= inner.write);
  return {
    secrets: variables.filter((name) => isSecret(settings, name)).map((from_env) => ({ from_env })),
    env: variables.filter((name) => !isSecret(settings, name)),
    dirs: dirs.filter((dir) => !isCovered(dir)),
  };
}

/** @param {Tool[]} tools */
export function needsOfStart(tools) {
  const secrets = Object.keys(settings.variables).filter((name) => isSecret(settings, name));
  const mayWrite = tools.some(({ annotations }) => annotations?.readOnlyHint !== true);
  const named = namedDirectories.filter((path) => path !== "/tmp");
  const directories = new Map([...named.map((path) => /** @type {const} */ ([path, mayWrite])), ...wantedDirectories]);
  return toNeeds([...secrets, ...Object.keys(settings.guesses)], directories);
}

/**
 * @param {string | undefined} complaint What the server said, if the call failed.
 * @param {Trace} start The start at build time.
 * @param {boolean} hasRestarted
 */
export const needsOfCall = (complaint, start, hasRestarted) =>
  toNeeds(complaint === undefined ? [] : likelyCauses(complaint, start, hasRestarted), wantedDirectories);

/** Returns the variables whose absence may have failed a call. @type {(complaint: string, start: Trace, hasRestarted: boolean) => string[]} */
function likelyCauses(complaint, start, hasRestarted) {
  const variables = grantedVariables();
  const isUnset = (/** @type {string} */ name) => variables[name] === undefined && !(name in start.written);
  const read = [...new Set([...unsetVariables, ...start.variables])].filter(isUnset);
  const named = namedIn(complaint, read, start.listedVariables).filter(isUnset);
  const required = Object.keys(settings.guesses).filter(isUnset);
  if (named.length + required.length > 0) return [...new Set([...named, ...required])];

  // A server that has one key seldom needs another, and a start reads many variables that it can do without.
  const hasSecret = Object.values(variables).some((value) => value.startsWith(settings.placeholder_prefix));
  const isSuspect = (/** @type {string} */ name) =>
    isSecret(settings, name) ? !hasSecret : !hasRestarted && unsetVariables.has(name);
  return wantedDirectories.size + refusals.needs.size > 0
    ? []
    : read.filter((name) => !isNoise(name) && isSuspect(name));
}
