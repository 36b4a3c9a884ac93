// Builds the error message for a server that does not start at build time.

/** @import { Request } from "../../src/server/types.js" */
/** @import { Attempt } from "./build.js" */

/** The maximum number of lines of a server's output that are shown, and of characters in each. */
const [MAX_LINES, MAX_LINE] = [20, 400];

/** @param {Request} request */
export const mountAdvice = ({ name }) => `mount it instead, under [mcp.${name}] in the configuration (see docs/mcp.md)`;

/**
 * Returns what the server said about its failure. Only the engine sees a promise that was rejected and not handled.
 * @param {Attempt} attempt
 */
export function complaintOf({ report, output }) {
  if (!report) return output;
  const [, rejections = ""] = output.split(/^Additionally, .*\n/m);
  const reasons = Array.from(rejections.matchAll(/^Promise rejected but never handled: (.*)/gm), ([, text]) => text);
  const unknown = reasons.filter((text) => text !== report.failure && !text?.startsWith("process.exit("));
  return [report.stderr.trimEnd(), ...unknown, report.failure].filter(Boolean).join("\n");
}

/** A server may print its error and then a long guide to its usage. @param {Attempt} attempt */
function quote(attempt) {
  const lines = complaintOf(attempt).split("\n");
  if (lines.length > MAX_LINES) lines.splice(MAX_LINES / 2, lines.length - MAX_LINES, "...");
  return lines.map((line) => `\n  | ${line.slice(0, MAX_LINE)}`).join("");
}

/**
 * @param {Request} request
 * @param {Attempt} first The only attempt whose failure no made-up variable can have caused.
 * @param {Attempt} last
 */
export function explainFailure(request, first, last) {
  const blocked = [first, last].find(({ report }) => report && (report.refused.length > 0 || report.usedNetwork));
  if (blocked?.report?.triedToListen) {
    return (
      `the server starts by listening on a socket, which a plugin cannot do${quote(blocked)}\n` +
      "  help: if it has a flag for its stdio transport, such as --stdio, pass that after `--`\n" +
      `  help: otherwise ${mountAdvice(request)}`
    );
  }
  if (blocked?.report?.refused.length) {
    const needs = blocked.report.refused.join(" and ");
    return `the server needs ${needs} to start, which a plugin cannot have${quote(blocked)}\n  help: ${mountAdvice(request)}`;
  }
  if (blocked) {
    return (
      `the server needs the network before it lists its tools, and a build has none${quote(blocked)}\n` +
      `  help: if no argument or variable avoids that, ${mountAdvice(request)}`
    );
  }
  const guessed = Object.keys(last.guesses).join(", ");
  const isDifferent = guessed && complaintOf(last) !== complaintOf(first);
  return (
    `the server does not start${quote(first)}` +
    (isDifferent ? `\n  and with made-up values for ${guessed}:${quote(last)}` : "") +
    "\n  help: if it is an MCP server, pass its arguments after `--`, and its variables with --env NAME=VALUE"
  );
}
