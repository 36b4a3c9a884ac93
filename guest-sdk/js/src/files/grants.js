// Resolves a path to the granted directory that contains it, and converts WASI's errors to Node's.

import { EMBEDDED_ROOT, embeddedDirectory } from "./embedded.js";

/** @import { Descriptor } from "./wasi.js" */

export const NOT_GRANTED = "not in a directory that is granted to this plugin";

/** @type {Record<string, [code: string, meaning: string] | undefined>} */
const ERRORS = {
  access: ["EACCES", "permission denied"],
  "bad-descriptor": ["EBADF", "bad file descriptor"],
  "cross-device": ["EXDEV", "the paths are on different devices"],
  exist: ["EEXIST", "file already exists"],
  "insufficient-space": ["ENOSPC", "no space left on device"],
  invalid: ["EINVAL", "invalid argument"],
  "is-directory": ["EISDIR", "it is a directory"],
  loop: ["ELOOP", "too many symbolic links"],
  "name-too-long": ["ENAMETOOLONG", "name too long"],
  "no-entry": ["ENOENT", "no such file or directory"],
  "not-directory": ["ENOTDIR", "not a directory"],
  "not-embedded": [
    "ENOTSUP",
    "the build did not put this file in the plugin. Name it, or its folder, in text right after __dirname or " +
      "in new URL(..., import.meta.url)",
  ],
  "not-empty": ["ENOTEMPTY", "directory not empty"],
  "not-granted": ["ENOENT", NOT_GRANTED],
  "not-shipped": ["ENOTSUP", "the build did not put this file in the plugin"],
  "not-permitted": ["EPERM", "operation not permitted"],
  quota: ["EDQUOT", "quota exceeded"],
  "read-only": ["EROFS", "read-only file system"],
};

/** @param {string} path */
const segments = (path) => path.split("/").filter((segment) => segment !== "" && segment !== ".");

/**
 * @param {string} code
 * @param {string} meaning
 * @param {string} path
 */
export const nodeError = (code, meaning, path) =>
  Object.assign(new Error(`${code}: ${meaning}, '${path}'`), { code, path });

/** @param {unknown} path */
export function pathText(path) {
  if (typeof path === "string") return path;
  if (path instanceof URL && path.protocol === "file:") return decodeURIComponent(path.pathname);
  if (path instanceof Uint8Array) return new TextDecoder().decode(path);
  throw new TypeError("a path must be a string");
}

/**
 * @template Result
 * @param {string} path
 * @param {() => Result} action
 */
export function withNodeErrors(path, action) {
  try {
    return action();
  } catch (error) {
    const { payload } = Object(error);
    if (typeof payload !== "string") throw error;
    const [code, meaning] = ERRORS[payload] ?? ["EIO", payload];
    throw nodeError(code, meaning, path);
  }
}

/** @param {() => [Descriptor, string][]} getDirectories */
export function createGrants(getDirectories) {
  /** @type {[Descriptor, string][] | undefined} */
  let directories;

  /** @param {string[]} wanted */
  function containing(wanted) {
    directories ??= getDirectories();
    return directories
      .map(([directory, name]) => ({ directory, root: segments(name) }))
      .filter(({ root }) => root.every((segment, index) => segment === wanted[index]))
      .sort((a, b) => b.root.length - a.root.length);
  }

  /**
   * Runs `action` with the innermost granted directory that contains `path`, and the rest of the path.
   * The host stops `..` and symbolic links from leaving that directory.
   *
   * @template Result
   * @param {unknown} given A relative path is resolved against `/`.
   * @param {(directory: Descriptor, rest: string) => Result} action
   */
  return function inGrant(given, action) {
    const path = pathText(given);
    const wanted = segments(path);
    if (`/${wanted[0]}` === EMBEDDED_ROOT) {
      return withNodeErrors(path, () => action(embeddedDirectory(), wanted.slice(1).join("/")));
    }
    const [grant] = path === "" ? [] : containing(wanted);
    if (!grant) throw nodeError("ENOENT", NOT_GRANTED, path);
    return withNodeErrors(path, () => action(grant.directory, wanted.slice(grant.root.length).join("/") || "."));
  };
}
