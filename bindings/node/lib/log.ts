// Passes the host's log to one logger for the whole process.

import { inspect } from "node:util";
import { addon } from "./native.js";
import type { Wire } from "./wire.js";

/** One entry in the log. */
export interface LogLine {
  level: "debug" | "info" | "warn" | "error";
  /** A plugin's own line starts with its id. */
  message: string;
  /** Whether a plugin wrote it. */
  isFromGuest: boolean;
}

function toStandardError({ level, message }: LogLine): void {
  if (level === "warn" || level === "error") console.error("toolcrib: %s: %s", level, message);
}

let logger: (line: LogLine) => unknown = toStandardError;

/** Sends every line to `receiver`. Without one, warnings and errors go to standard error. */
export function setLogger(receiver?: (line: LogLine) => unknown): void {
  logger = receiver ?? toStandardError;
}

export function log(level: LogLine["level"], message: string, isFromGuest = false): void {
  const write = async () => logger({ level, message, isFromGuest });
  write().catch((error) => console.error("toolcrib: the logger failed:", error));
}

export function logThrown(what: string, thrown: unknown): void {
  log("warn", `${what}: ${inspect(thrown)}`);
}

/** Passes on the lines that are waiting. */
export function flushLog(): void {
  JSON.parse(addon.takeLog()).forEach((line: Wire) => log(line.level, line.message, line.is_from_guest));
}
