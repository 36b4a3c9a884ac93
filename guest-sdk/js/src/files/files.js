// The engine has no file API. This implements the common functions of `node:fs` over WASI, in their
// synchronous form and without "Sync" in their names. `src/node/fs.js` derives the other forms.

import { CONSTANTS, FOLLOW_SYMLINKS, createDescriptors } from "./descriptors.js";
import { createGrants, nodeError, pathText } from "./grants.js";
import { checkMode, checkOptions, isPrivate } from "./options.js";
import { Dir, Dirent, Stats } from "./stats.js";

/** @import { Descriptor } from "./wasi.js" */
/** @import { Options } from "./options.js" */

/** The maximum number of symbolic links that `realpath` follows, as on Linux. */
const MAX_LINKS = 40;

/** @type {(error: unknown) => boolean} */
const isMissing = (error) => Object(error).code === "ENOENT";

/** @param {() => [Descriptor, string][]} getDirectories */
export function createFiles(getDirectories) {
  const inGrant = createGrants(getDirectories);
  const descriptors = createDescriptors(inGrant);

  /** @type {(symlinkFollow: boolean) => (path: unknown, options?: Options) => Stats | undefined} */
  const statter = (symlinkFollow) => (path, options) => {
    const { throwIfNoEntry, bigint } = checkOptions(options);
    const lookup = { symlinkFollow };
    try {
      return inGrant(
        path,
        (directory, rest) =>
          new Stats(directory.statAt(lookup, rest), directory.metadataHashAt?.(lookup, rest), bigint),
      );
    } catch (error) {
      if (throwIfNoEntry === false && isMissing(error)) return undefined;
      throw error;
    }
  };

  /** @param {string} path */
  const entriesOf = (path) =>
    inGrant(path, (directory, rest) => {
      const folder = directory.openAt(FOLLOW_SYMLINKS, rest, { directory: true }, { read: true });
      return useAndClose(folder, () => useAndClose(folder.readDirectory(), readEntries));
    }).map(({ name, type }) => new Dirent(name, path, type));

  const files = {
    ...descriptors,
    stat: statter(true),
    lstat: statter(false),

    /** @type {(path: unknown, options?: Options) => (string | Dirent)[]} */
    readdir(path, options) {
      const { withFileTypes, recursive } = checkOptions(options, ["encoding"]);
      const found = entriesOf(pathText(path)).map((entry) => ({ entry, relative: entry.name }));
      // The loop also visits what it adds.
      for (const { entry, relative } of recursive ? found : []) {
        const children = entry.isDirectory() ? entriesOf(`${entry.parentPath.replace(/\/$/, "")}/${entry.name}`) : [];
        children.forEach((child) => found.push({ entry: child, relative: `${relative}/${child.name}` }));
      }
      return found.map(({ entry, relative }) => (withFileTypes ? entry : relative));
    },

    /** @type {(path: unknown, options?: Options) => Dir} */
    opendir(given, options) {
      checkOptions(options, ["encoding", "recursive"]);
      const path = pathText(given);
      return new Dir(path, entriesOf(path));
    },

    /** With `recursive`, returns the first directory that it made. @type {(path: unknown, options?: Options) => string | void} */
    mkdir(path, options) {
      const { recursive, mode } = checkOptions(options);
      checkMode(mode, path);
      return inGrant(path, (directory, rest) => {
        if (!recursive) return directory.createDirectoryAt(rest);
        const names = rest.split("/");
        const made = names.filter((_, index) => ensureDirectory(directory, names.slice(0, index + 1).join("/")));
        if (made.length === 0) return undefined;
        return pathText(path).replace(new RegExp(`(/+[^/]+){${made.length - 1}}/*$`), "");
      });
    },

    /** WASI has no permissions, so this accepts only a mode that changes nothing. @type {(path: unknown, mode: number) => void} */
    chmod(path, mode) {
      const current = Reflect.get(Object(files.stat(path)), "mode");
      if (((current ^ mode) & 0o7777) === 0 || isPrivate(path)) return;
      throw nodeError("ENOTSUP", "a plugin cannot change a file's permissions", pathText(path));
    },

    /** @type {(prefix: unknown) => string} */
    mkdtemp(prefix) {
      const path = pathText(prefix) + crypto.randomUUID().slice(0, 6);
      files.mkdir(path);
      return path;
    },

    /** @type {(from: unknown, to: unknown) => void} */
    rename(from, to) {
      const target = inGrant(to, (directory, rest) => ({ directory, rest }));
      inGrant(from, (directory, rest) => directory.renameAt(rest, target.directory, target.rest));
    },

    /** @type {(path: unknown) => void} */
    unlink: (path) => inGrant(path, (directory, rest) => directory.unlinkFileAt(rest)),

    /** @type {(path: unknown, options?: Options) => void} */
    rmdir(path, options) {
      checkOptions(options, ["recursive"]);
      inGrant(path, (directory, rest) => directory.removeDirectoryAt(rest));
    },

    /** @type {(path: unknown, options?: Options) => void} */
    rm(given, options) {
      const path = pathText(given);
      const { recursive, force } = checkOptions(options);
      const found = files.lstat(path, { throwIfNoEntry: !force });
      if (!found) return;
      if (!found.isDirectory()) return files.unlink(path);
      if (!recursive) throw nodeError("ERR_FS_EISDIR", "it is a directory", path);
      entriesOf(path).forEach(({ name }) => files.rm(`${path}/${name}`, options));
      files.rmdir(path);
    },

    /** @type {(from: unknown, to: unknown, mode?: number) => void} */
    copyFile: (from, to, mode = 0) =>
      descriptors.writeFile(to, descriptors.readFile(from), { flag: mode & CONSTANTS.COPYFILE_EXCL ? "wx" : "w" }),

    /** Whether a directory can be written shows only when it is. @type {(path: unknown, mode?: number) => void} */
    access(path, mode = 0) {
      if (files.stat(path)?.isFile() && mode & CONSTANTS.W_OK) descriptors.close(descriptors.open(path, "r+"));
    },

    /** @type {(path: unknown) => string} */
    readlink: (path) => inGrant(path, (directory, rest) => directory.readlinkAt(rest)),

    /** @type {(path: unknown) => string} */
    realpath(given) {
      const path = pathText(given);
      files.stat(path);
      const pending = path.split("/");
      let resolved = "";
      for (let links = 0, name; (name = pending.shift()) !== undefined;) {
        if (name === "..") resolved = resolved.slice(0, resolved.lastIndexOf("/"));
        if (["", ".", ".."].includes(name)) continue;
        const next = `${resolved}/${name}`;
        // The folders above a grant cannot be seen.
        if (!files.lstat(next, { throwIfNoEntry: false })?.isSymbolicLink()) resolved = next;
        else if (++links > MAX_LINKS) throw nodeError("ELOOP", "too many symbolic links", path);
        else pending.unshift(...files.readlink(next).split("/"));
      }
      return resolved || "/";
    },
  };
  return files;
}

/**
 * @template {Disposable} Resource
 * @template Result
 * @param {Resource} resource
 * @param {(resource: Resource) => Result} use
 */
function useAndClose(resource, use) {
  try {
    return use(resource);
  } finally {
    resource[Symbol.dispose]();
  }
}

/** @param {ReturnType<Descriptor["readDirectory"]>} stream */
function readEntries(stream) {
  const entries = [];
  for (let entry; (entry = stream.readDirectoryEntry());) entries.push(entry);
  return entries.sort((a, b) => (a.name < b.name ? -1 : 1));
}

/**
 * Returns whether it made the directory.
 *
 * @param {Descriptor} directory
 * @param {string} path
 */
function ensureDirectory(directory, path) {
  try {
    if (directory.statAt(FOLLOW_SYMLINKS, path).type === "directory") return false;
  } catch {
    // Usually the directory does not exist. Any other error is raised again by the call below.
  }
  directory.createDirectoryAt(path);
  return true;
}
