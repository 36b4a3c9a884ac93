// What the toolchain and the plugin must agree on.

/** Where the server's project is, to its own code. */
export const ROOT = "/server";

/** Starts the line of the engine's output in which the start is reported to the toolchain. */
export const REPORT_PREFIX = "toolcrib-server-report:";

/** The folder of the package that has a file. Both are relative to the project. @param {string} path */
export const packageOf = (path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? ".";

/** Whether a module is of the package in `home`, and not a library's or the SDK's. @type {(path: string, home: string) => boolean} */
export const isOwn = (path, home) => packageOf(path) === home && !/^(\.|<|$)|:/.test(path);

/** Resolves `.` and `..`, against `/` if the path is relative. @param {string} path */
export function normalize(path) {
  /** @type {string[]} */
  const names = [];
  for (const name of path.split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return `/${names.join("/")}`;
}

/** @param {string} path It must be normalized, as must those below. */
export const parentOf = (path) => path.slice(0, path.lastIndexOf("/")) || "/";

/** @type {(path: string, folder: string) => boolean} */
export const isUnder = (path, folder) => path === folder || folder === "/" || path.startsWith(`${folder}/`);

/** A path that may not exist is taken for a file if it has an extension. @param {string} path */
export const directoryFor = (path) => (/[^/]\.[a-z]\w*$/i.test(path) ? parentOf(path) : path);
