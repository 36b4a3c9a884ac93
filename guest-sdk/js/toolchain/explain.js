// Builds the error message for a plugin whose top-level code fails at build time.

import { SourceMap } from "node:module";

import { NATIVE_CODE } from "../src/node/unsupported.js";
import { pathInProject } from "./lines.js";

/**
 * Rewrites the engine's error report to point at the author's source files, without the engine's internals.
 *
 * @param {string} report
 * @param {import("node:module").SourceMapPayload} map The bundle's source map, from `.toolcrib/bundle`.
 */
export function explainStartFailure(report, map) {
  const thrown = /^(?:\S*plugin\.js:\d+:\d+|uncaught exception:) (.+(?:\n(?!Stack:|Additionally,|\S*plugin\.js:).+)*)/m;
  const message = thrown.exec(report)?.[1];
  if (message) {
    const help = /\/[^\s/]+\.node["\s]/.test(report) ? `\n  help: it tried to load ${NATIVE_CODE}.` : "";
    return [`the plugin does not load: ${message}`, ...sourceLocations(report, map)].join("\n  at ") + help;
  }
  if (!report.includes("the engine stopped")) return report;
  return (
    `${report.trimEnd()}\n` +
    "  help: a module's top level runs during the build, with no host. Move this work into a tool."
  );
}

/**
 * @param {string} report
 * @param {import("node:module").SourceMapPayload} map
 */
function sourceLocations(report, map) {
  const sourceMap = new SourceMap(map);
  const [, stack = ""] = report.split("Stack:");
  const found = Array.from(stack.matchAll(/plugin\.js:(\d+):(\d+)/g)).flatMap(([, line, column]) => {
    const entry = sourceMap.findEntry(Number(line) - 1, Number(column) - 1);
    if (!("originalSource" in entry)) return [];
    const file = pathInProject(entry.originalSource);
    const isSdk = file.includes("guest-sdk/js/src/") || file.endsWith("<toolcrib>");
    return isSdk ? [] : [`${file}:${entry.originalLine + 1}:${entry.originalColumn + 1}`];
  });
  return new Set(found);
}
