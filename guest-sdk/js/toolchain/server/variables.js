// Guesses which variables a server's start failed for want of. The build then starts it again with made-up
// values, because it needs the server's tools.

import { PLACEHOLDER_HOST } from "../../src/engine/placeholders.js";
import { isSecret, namedIn } from "../../src/server/variables.js";

/** @import { Report, Request } from "../../src/server/types.js" */

/** Tried in turn. They pass for a URL or a long name, for a number or JSON, and for an email address. */
const VALUES = [`https://${PLACEHOLDER_HOST}/`, "1", `user@${PLACEHOLDER_HOST}`];

/**
 * Returns the guesses for the next attempt, and whether the server named the new one. Returns `undefined` if
 * there is nothing more to try.
 *
 * @param {Request} request
 * @param {Record<string, string>} guesses Those of the attempt that failed.
 * @param {Report} report
 * @param {string} complaint All that the server said.
 */
export function nextGuesses(request, guesses, report, complaint) {
  const isOpen = (/** @type {string} */ name) => !Object.hasOwn(request.variables, name) && name !== "HOME";
  const secretsFirst = (/** @type {string[]} */ names) =>
    names.filter(isOpen).sort((a, b) => Number(isSecret(request, b)) - Number(isSecret(request, a)));
  const named = secretsFirst(namedIn(complaint, report.read, report.listedVariables));
  // Unless the server names a variable, the likeliest cause is the one that it read last.
  const latest = secretsFirst(report.readByOwnCode.toReversed());

  const nextValue = (/** @type {string} */ name) =>
    (isSecret(request, name) ? [request.placeholder_prefix + name] : VALUES)[
      Object.hasOwn(guesses, name) ? VALUES.indexOf(String(guesses[name])) + 1 || Infinity : 0
    ];
  for (const names of [named, latest]) {
    const name = names.find((name) => !Object.hasOwn(guesses, name)) ?? names.find(nextValue);
    if (name !== undefined)
      return { guesses: { ...guesses, [name]: String(nextValue(name)) }, isNamed: names === named };
  }
  return undefined;
}
