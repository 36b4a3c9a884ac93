// The temporary project that holds a server. Its files are untrusted, so every path that they name is
// followed only if it stays inside the project.

import { readFileSync, realpathSync, statSync } from "node:fs";
import { join, posix, resolve, sep } from "node:path";

import { isOwn } from "../../src/server/paths.js";

const SOURCE_ENDINGS = [".ts", ".mts", ".cts", ".tsx", ".js", ".mjs", ".cjs"];
/** The files of npm and of the build, which may have the address of the user's registry. */
const NOT_THE_SERVERS = /^(node_modules\/)?\./;
const OUTPUT_FOLDERS = ["dist", "build", "lib", "out", "bin"];

/** @type {(path: string, folder: string) => boolean} Both must be real paths. */
export const isWithin = (path, folder) => path === folder || path.startsWith(folder + sep);

export class Project {
  /**
   * @param {string} folder
   * @param {string | null} packageName Null if the project itself is the server.
   */
  constructor(folder, packageName) {
    this.folder = realpathSync(folder);
    /** The server's own package. Like the other paths here, it is relative to the project, with forward slashes. */
    this.home = packageName ? `node_modules/${packageName}` : ".";
    this.manifest = this.json(posix.join(this.home, "package.json"));
    this.compilerOptions = packageName ? {} : Object(this.json("tsconfig.json").compilerOptions);
  }

  /** Whether a module is the server's own, and not a library's or the SDK's. @param {string} path */
  isOwn = (path) => isOwn(path, this.home);

  /** Returns the real path of a file in the project, relative to it. @param {string} path */
  file(path) {
    try {
      const real = realpathSync(resolve(this.folder, path));
      const inside = real.slice(this.folder.length + 1).replaceAll(sep, "/");
      return isWithin(real, this.folder) && !NOT_THE_SERVERS.test(inside) && statSync(real).isFile()
        ? inside
        : undefined;
    } catch {
      return undefined;
    }
  }

  /** @param {string} path */
  text(path) {
    const found = this.file(path);
    return found === undefined ? "" : readFileSync(join(this.folder, found), "utf8");
  }

  /**
   * Allows comments and trailing commas, as TypeScript does. A missing file is an empty object.
   *
   * @param {string} path
   * @returns {Record<string, any>}
   */
  json(path) {
    const text = this.text(path)
      .replace(/("(?:\\.|[^"\\])*")|\/\/.*|\/\*[^]*?\*\//g, "$1")
      .replace(/("(?:\\.|[^"\\])*")|,(?=\s*[}\]])/g, "$1");
    try {
      return Object(JSON.parse(text.trim() || "{}"));
    } catch (cause) {
      throw new Error(`${path} is not valid JSON: ${Object(cause).message}`, { cause });
    }
  }

  /** Finds a script as Node does or, if it has not been built, its source. @param {string} path */
  script(path) {
    const inHome = posix.relative(this.home, path);
    const stem = inHome.replace(/\.[cm]?js$/, "");
    const { outDir, rootDir } = this.compilerOptions;
    const sources = [outDir, ...OUTPUT_FOLDERS].flatMap((output) => {
      const inOutput = typeof output === "string" ? posix.relative(output, stem) : "..";
      const roots = inOutput.startsWith("..") ? [] : [rootDir, "src", "."];
      return roots.flatMap((root) => (typeof root === "string" ? posix.join(root, inOutput) : []));
    });
    const stems = [stem, `${stem}/index`, ...sources];
    const candidates = [inHome, ...stems.flatMap((name) => SOURCE_ENDINGS.map((ending) => name + ending))];
    return candidates.map((name) => this.file(posix.join(this.home, name))).find(Boolean);
  }
}
