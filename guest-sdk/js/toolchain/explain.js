// What to tell an author whose code failed while it was being loaded into the snapshot.

import { SourceMap } from "node:module";
import { posix } from "node:path";

/**
 * Points the engine's report at the author's own files, and drops its account of itself.
 *
 * @param {string} report
 * @param {import("node:module").SourceMapPayload} map The bundle's, from `.toolcrib/bundle`.
 */
export function explainStartFailure(report, map) {
  const thrown = /^(?:\S*plugin\.js:\d+:\d+|uncaught exception:) (.+(?:\n(?!Stack:|Additionally,|\S*plugin\.js:).+)*)/m;
  const message = thrown.exec(report)?.[1];
  if (message) return [`the plugin does not load: ${message}`, ...places(report, map)].join("\n  at ");
  if (!report.includes("wasm backtrace")) return report;
  return (
    `${report.replace(/^ +\d+: +0x.*\n/gm, "").trimEnd()}\n` +
    "  help: a module's top level runs during the build, with no host. Make each Request, Response, " +
    "Headers and timer inside a tool."
  );
}

/**
 * @param {string} report
 * @param {import("node:module").SourceMapPayload} map
 */
function places(report, map) {
  const sourceMap = new SourceMap(map);
  const [, stack = ""] = report.split("Stack:");
  const found = Array.from(stack.matchAll(/plugin\.js:(\d+):(\d+)/g)).flatMap(([, line, column]) => {
    const entry = sourceMap.findEntry(Number(line) - 1, Number(column) - 1);
    if (!("originalSource" in entry)) return [];
    const file = posix.join(".toolcrib/bundle", decodeURIComponent(entry.originalSource));
    const isSdk = file.includes("guest-sdk/js/src/") || file.endsWith("<toolcrib>");
    return isSdk ? [] : [`${file}:${entry.originalLine + 1}:${entry.originalColumn + 1}`];
  });
  return new Set(found);
}
