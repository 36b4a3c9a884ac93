// Gives each module its `__dirname` and `import.meta.url`, and puts in the plugin the files that it names
// beside them, as in `join(__dirname, "data", "words.txt")`. The run-time part is `src/files/embedded.js`.

import { existsSync, readFileSync, readdirSync, realpathSync, statSync } from "node:fs";
import { posix, relative, resolve } from "node:path";

import { EMBEDDED_ROOT } from "../src/files/embedded.js";
import { packageOf } from "../src/server/paths.js";

/** @import { Table } from "../src/files/embedded.js" */

/** The maximum size of all the files. One that does not fit is left out, and reading it says so. */
export const MAX_BYTES = 16 << 20;

/** What esbuild writes in place of each, for `locateModules` to find. */
export const LOCATIONS = {
  __dirname: "__toolcrib__dirname",
  __filename: "__toolcrib__filename",
  "import.meta.dirname": "__toolcrib__dirname",
  "import.meta.filename": "__toolcrib__filename",
  "import.meta.url": "__toolcrib__url",
};

/** Each captures text that continues a module's folder. A module may have made its own `__dirname`. */
const NAMED_PATHS = [
  /(?:__dirname\d*|dirname\d*\)?\([^"\n]{0,100}?__toolcrib__(?:filename|url)\)+)((?:\s*[,+]\s*"[^"\n]*")+)/g,
  /__dirname\d*(?:\}|\s*[,+]\s*`)([^`$]*\/(?=[^`]*\$)|[^`$]*(?=`))/g,
  /URL\(\s*"([^"\n]*)",\s*__toolcrib__url/g,
  /URL\(\s*`([^`$]*\/)[^`]*`,\s*__toolcrib__url/g,
];

/** A workspace's packages are above the project, and nothing can be above the root. @param {string} path */
const inPlugin = (path) => `/${path.replaceAll("../", "_/")}`;

/**
 * @param {{ path: string, code: string }[]} modules Each path is relative to the project.
 * @param {string} root Where the project is, to the modules.
 * @returns {string[]} The code of each. No line moves.
 */
export function locateModules(modules, root = EMBEDDED_ROOT) {
  return modules.map(({ path, code }) =>
    code.replace(/\b__toolcrib__(dirname|filename|url)\b/g, (_, kind) => {
      const filename = root + inPlugin(path);
      const url = `file://${encodeURI(filename).replace(/[?#]/g, encodeURIComponent)}`;
      return JSON.stringify(kind === "url" ? url : kind === "dirname" ? posix.dirname(filename) : filename);
    }),
  );
}

/**
 * Returns a statement that defines the files.
 *
 * @param {{ path: string, code: string }[]} modules
 * @param {string} project
 */
export function embedFiles(modules, project) {
  /** @type {Table} */
  const table = {};
  let room = MAX_BYTES;

  /** @type {(path: string, owner: string) => void} */
  function add(path, owner) {
    const file = resolve(project, path);
    if (!existsSync(file)) return void (table[inPlugin(path)] = null);
    // A module gets only its own package's files, and none that is hidden, since `.env` holds secrets.
    const inside = relative(realpathSync(resolve(project, owner)), realpathSync(file));
    if (/(^|[\\/])(\.|node_modules\b)/.test(inside) || resolve(inside) === inside) return;
    const stats = statSync(file);
    if (inPlugin(path) in table) return;
    if (stats.isDirectory()) {
      const entries = readdirSync(file, { withFileTypes: true }).filter((entry) => !entry.isSymbolicLink());
      const names = entries.map(({ name }) => name).filter((name) => !name.startsWith("."));
      table[inPlugin(path)] = names;
      names.forEach((name) => add(`${path}/${name}`, owner));
    } else if (stats.isFile() && stats.size <= room) {
      room -= stats.size;
      table[inPlugin(path)] = readFileSync(file, "base64").replace(/=+$/, "");
    }
  }

  for (const { path, code } of modules.filter(({ code }) => code.includes("__toolcrib__"))) {
    namedPaths({ path, code }).forEach((named) => add(named, packageOf(path)));
  }
  return `globalThis.__toolcribFiles = ${JSON.stringify(table)};\n`;
}

/**
 * Returns the files and folders that a module names, relative to the project.
 * @param {{ path: string, code: string }} module
 */
export function namedPaths({ path, code }) {
  return NAMED_PATHS.flatMap((pattern) => [...code.matchAll(pattern)]).flatMap(([, text = ""]) => {
    const parts = text.includes('"') ? Array.from(text.matchAll(/"([^"]*)"/g), ([, part = ""]) => part) : [text];
    const named = posix.join(posix.dirname(path), ...parts).replace(/\/$/, "");
    // The module's own folder, or one above it, is where it looks for something, and not what it reads.
    return named !== "." && !path.startsWith(`${named}/`) ? [named] : [];
  });
}
