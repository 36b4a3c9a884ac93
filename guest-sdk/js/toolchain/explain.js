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
  // The engine starts each line of the message with the same prefix.
  const start = /^(\S*plugin\.js:\d+:\d+|uncaught exception:) /m.exec(report);
  const lines = start && report.slice(start.index + start[0].length).replaceAll(`\n${start[0]}`, "\n");
  const message = lines?.split(/\n(?=Stack:|Additionally,|\S*plugin\.js:|$)/m)[0];
  if (message) {
    const help = /\/[^\s/]+\.node["\s]/.test(report) ? `\n  help: it tried to load ${NATIVE_CODE}.` : "";
    return [`the plugin does not load: ${message}`, ...sourceLocations(report, map)].join("\n  at ") + help;
  }
  if (report.includes("'toolset' before initialization")) {
    return (
      "the plugin does not load: its top level awaits something that never finishes\n" +
      "  help: the top level runs during the build, where no timer fires. Wait inside a tool."
    );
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
