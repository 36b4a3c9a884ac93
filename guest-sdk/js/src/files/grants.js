// Resolves a path to the granted directory that contains it, and converts WASI's errors to Node's.

/** @import { Descriptor } from "./wasi.js" */

/** @type {Record<string, [code: string, meaning: string] | undefined>} */
const ERRORS = {
  access: ["EACCES", "permission denied"],
  "cross-device": ["EXDEV", "the paths are on different devices"],
  exist: ["EEXIST", "file already exists"],
  "insufficient-space": ["ENOSPC", "no space left on device"],
  invalid: ["EINVAL", "invalid argument"],
  "is-directory": ["EISDIR", "it is a directory"],
  loop: ["ELOOP", "too many symbolic links"],
  "name-too-long": ["ENAMETOOLONG", "name too long"],
  "no-entry": ["ENOENT", "no such file or directory"],
  "not-directory": ["ENOTDIR", "not a directory"],
  "not-empty": ["ENOTEMPTY", "directory not empty"],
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
const nodeError = (code, meaning, path) => Object.assign(new Error(`${code}: ${meaning}, '${path}'`), { code, path });

/** @param {() => [Descriptor, string][]} getDirectories */
export function createGrants(getDirectories) {
  /** @type {{ directory: Descriptor, root: string[] }[] | undefined} */
  let grants;

  /**
   * Runs `action` with the innermost granted directory that contains `path`, and the rest of the path.
   * The host stops `..` and symbolic links from leaving that directory.
   *
   * @template Result
   * @param {unknown} path A relative path is resolved against `/`.
   * @param {(directory: Descriptor, rest: string) => Result} action
   */
  return function inGrant(path, action) {
    if (typeof path !== "string") throw new TypeError("a path must be a string");
    grants ??= getDirectories()
      .map(([directory, name]) => ({ directory, root: segments(name) }))
      .sort((a, b) => b.root.length - a.root.length);
    const wanted = segments(path);
    const grant =
      path === "" ? undefined : grants.find(({ root }) => root.every((segment, index) => segment === wanted[index]));
    if (!grant) throw nodeError("ENOENT", "not in a directory that is granted to this plugin", path);
    try {
      return action(grant.directory, wanted.slice(grant.root.length).join("/") || ".");
    } catch (error) {
      const { payload } = Object(error);
      if (typeof payload !== "string") throw error;
      const [code, meaning] = ERRORS[payload] ?? ["EIO", payload];
      throw nodeError(code, meaning, path);
    }
  };
}
