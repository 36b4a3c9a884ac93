#!/usr/bin/env node
// The npm package's `toolcrib` command. It runs the executable from this platform's package.

import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { isatty } from "node:tty";
import { fileURLToPath } from "node:url";

const platform = `toolcrib-${process.platform}-${process.arch}`;

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error("error: %s", message);
  process.exit(1);
}

function findExecutable() {
  try {
    return createRequire(import.meta.url).resolve(`${platform}/toolcrib${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(
      `the package ${platform} is not installed. It exists for Linux with glibc, macOS and Windows, on x64 and arm64\n` +
        "  help: if this is one of those, install toolcrib again here, with optional dependencies on",
    );
  }
}

// They are the same on every platform, so they are in this package.
process.env.TOOLCRIB_STANDARD_PLUGINS ||= fileURLToPath(new URL("../plugins", import.meta.url));

const child = spawn(findExecutable(), process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => fail(`cannot start toolcrib: ${error.message}`));

process.on("SIGTERM", () => child.kill("SIGTERM"));
process.on("SIGHUP", () => child.kill("SIGHUP"));
// A terminal sends Ctrl-C to the child itself.
process.on("SIGINT", () => [0, 1, 2].some(isatty) || child.kill("SIGINT"));

child.on("exit", (code, signal) => {
  if (!signal) process.exit(code);
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
