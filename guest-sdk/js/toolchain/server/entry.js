// Finds the script that starts a server: the one that `npx` would run or, in a folder, `npm start`.

import { posix } from "node:path";

/** @import { Project } from "./project.js" */

const USUAL_FILES = ["index", "server", "main", "src/index", "src/server", "src/main"];
const HELP = "help: pass --entry with the name of a command or the path of a script";

/**
 * @param {Project} project
 * @param {string | null} wanted The name of a command, or a path in the server's package.
 */
export function findEntry(project, wanted) {
  const { manifest, home } = project;
  const unscoped = String(manifest.name).replace(/^@.*\//, "");
  /** @type {Record<string, unknown>} */
  const commands = typeof manifest.bin === "string" ? { [unscoped]: manifest.bin } : { ...manifest.bin };
  const names = Object.keys(commands);
  const find = (/** @type {unknown} */ path) =>
    typeof path === "string" ? project.script(posix.join(home, path.replaceAll("\\", "/"))) : undefined;

  if (wanted !== null) {
    const choices = names.length > 0 ? `\n  help: its commands are ${names.join(", ")}` : "";
    const found = find(names.includes(wanted) ? commands[wanted] : wanted);
    return checked(project, found, `the server has no command or script named \`${wanted}\`${choices}`);
  }
  if (names.length > 0) {
    // Several names for one script are no choice.
    const scripts = new Set(Object.values(commands).map((path) => posix.normalize(String(path))));
    const name = scripts.size === 1 ? names[0] : names.find((name) => name === unscoped);
    if (name === undefined) throw new Error(`the package has several commands: ${names.join(", ")}\n  ${HELP}`);
    const problem = `the command \`${name}\` is ${commands[name]}, which is not a file of the package\n  ${HELP}`;
    return checked(project, find(commands[name]), problem);
  }
  const started = /[^\s"'=]+\.[cm]?[jt]s(?=["']?(\s|$))/.exec(manifest.scripts?.start ?? "")?.[0];
  const found = [started, manifest.main, ...USUAL_FILES].map(find).find(Boolean);
  return checked(project, found, `package.json names no script in "bin", "main" or "scripts.start"\n  ${HELP}`);
}

/** @type {(project: Project, path: string | undefined, problem: string) => string} */
function checked(project, path, problem) {
  if (path === undefined) throw new Error(problem);
  if (/^#!(?!.*\b(node|nodejs|tsx|ts-node|bun|deno)\b)|^[^]{0,64}\0/.test(project.text(path))) {
    throw new Error(
      `${path} is a program that is not JavaScript, so the server needs a subprocess, which a plugin cannot have\n` +
        "  help: mount it instead, under [mcp.NAME] in the configuration (see docs/mcp.md)",
    );
  }
  return path;
}
