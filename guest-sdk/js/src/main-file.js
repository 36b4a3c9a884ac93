// Finds a project's main file. It runs only in Node, and imports nothing so that it can be bundled all the same.

/* global process */

const MAIN_FILES = ["index.ts", "index.js", "src/index.ts", "src/index.js"];

/** @param {string} project The project's folder. */
export function mainFile(project) {
  const { existsSync, readFileSync, statSync } = process.getBuiltinModule("node:fs");
  const { join, resolve } = process.getBuiltinModule("node:path");
  const { main } = JSON.parse(readFileSync(join(project, "package.json"), "utf8").trimStart());
  const names = typeof main === "string" ? [main, ...MAIN_FILES] : MAIN_FILES;
  const found = names.map((name) => resolve(project, name)).find((path) => existsSync(path) && statSync(path).isFile());
  if (found) return found;
  throw new Error(
    `there is no main file\n  help: write one of ${MAIN_FILES.join(", ")}, or set "main" in package.json`,
  );
}
