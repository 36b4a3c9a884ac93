// The engine has no file API. This implements the common functions of `node:fs/promises` over WASI,
// so that authors have no new API to learn and their unit tests can use Node's own.

import { createGrants } from "./grants.js";

/** @import { Descriptor, Kind } from "./wasi.js" */
/** @typedef {string | null | undefined | Record<string, unknown>} Options A string is an encoding. */

const FOLLOW_SYMLINKS = { symlinkFollow: true };
const CHUNK_BYTES = 1 << 20;

/** @param {() => [Descriptor, string][]} getDirectories */
export function createFiles(getDirectories) {
  const inGrant = createGrants(getDirectories);

  /**
   * @template Result
   * @param {string} path
   * @param {Parameters<Descriptor["openAt"]>[2]} openFlags A file that may be created is opened for writing.
   * @param {(file: Descriptor) => Result} use
   */
  function withOpen(path, openFlags, use) {
    const access = openFlags.create ? { write: true } : { read: true };
    return inGrant(path, (directory, rest) =>
      useAndClose(directory.openAt(FOLLOW_SYMLINKS, rest, openFlags, access), use),
    );
  }

  /**
   * @param {string} path
   * @param {string | Uint8Array} data
   * @param {Options} options
   * @param {string} defaultFlag
   */
  function write(path, data, options, defaultFlag) {
    const { flag = defaultFlag } = checkOptions(options, { flag: ["w", "wx", "a", "ax"] });
    const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
    if (!(bytes instanceof Uint8Array)) throw new TypeError("a file's content must be a string or a Uint8Array");
    const appends = String(flag).startsWith("a");
    const exclusive = String(flag).endsWith("x");
    withOpen(path, { create: true, truncate: !appends, exclusive }, (file) => {
      const start = appends ? file.stat().size : 0n;
      for (let done = 0; done < bytes.length;) {
        done += Number(file.write(bytes.subarray(done, done + CHUNK_BYTES), start + BigInt(done)));
      }
    });
  }

  return {
    /** @type {(path: string, options?: Options) => Promise<string | Uint8Array>} */
    async readFile(path, options) {
      const { encoding } = checkOptions(options, { flag: ["r"] });
      const bytes = withOpen(path, {}, readAll);
      return encoding ? new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes) : bytes;
    },

    /** @type {(path: string, data: string | Uint8Array, options?: Options) => Promise<void>} */
    writeFile: async (path, data, options) => write(path, data, options, "w"),

    /** @type {(path: string, data: string | Uint8Array, options?: Options) => Promise<void>} */
    appendFile: async (path, data, options) => write(path, data, options, "a"),

    /** @type {(path: string, options?: Options) => Promise<unknown[]>} */
    async readdir(path, options) {
      const { withFileTypes } = checkOptions(options, { withFileTypes: [true] });
      const entries = withOpen(path, { directory: true }, (folder) => useAndClose(folder.readDirectory(), readEntries));
      return entries.map(({ name, type }) =>
        withFileTypes ? { name, parentPath: path, ...typePredicates(type) } : name,
      );
    },

    /** @param {string} path @param {Options} [options] */
    async stat(path, options) {
      checkOptions(options, {});
      const found = inGrant(path, (directory, rest) => directory.statAt(FOLLOW_SYMLINKS, rest));
      const { seconds = 0n, nanoseconds = 0 } = found.dataModificationTimestamp ?? {};
      const mtimeMs = Number(seconds) * 1e3 + nanoseconds / 1e6;
      return { size: Number(found.size), mtimeMs, mtime: new Date(mtimeMs), ...typePredicates(found.type) };
    },

    /** @type {(path: string, options?: Options) => Promise<void>} */
    async mkdir(path, options) {
      const { recursive } = checkOptions(options, { recursive: [true] });
      inGrant(path, (directory, rest) => {
        if (!recursive) return directory.createDirectoryAt(rest);
        let parent = ".";
        for (const segment of rest.split("/")) ensureDirectory(directory, (parent += `/${segment}`));
      });
    },

    /** @type {(from: string, to: string) => Promise<void>} */
    async rename(from, to) {
      const target = inGrant(to, (directory, rest) => ({ directory, rest }));
      inGrant(from, (directory, rest) => directory.renameAt(rest, target.directory, target.rest));
    },

    /** @type {(path: string) => Promise<void>} */
    unlink: async (path) => inGrant(path, (directory, rest) => directory.unlinkFileAt(rest)),

    /** @type {(path: string, options?: Options) => Promise<void>} */
    async rmdir(path, options) {
      checkOptions(options, {});
      inGrant(path, (directory, rest) => directory.removeDirectoryAt(rest));
    },
  };
}

/**
 * Returns the options as an object, and throws on one that is not implemented. Ignoring it would
 * make a tool behave differently in the plugin than in its tests, which run in Node.
 *
 * @param {Options} options
 * @param {Record<string, unknown[]>} values The supported values of each option other than `encoding`.
 */
function checkOptions(options, values) {
  const given = typeof options === "string" ? { encoding: options } : (options ?? {});
  for (const [key, value] of Object.entries(given)) {
    const isKnown = key === "encoding" ? /^utf-?8$/i.test(String(value)) : values[key]?.includes(value);
    if (value && !isKnown) throw new TypeError(`the file option \`${key}: ${value}\` is not available in a plugin`);
  }
  return given;
}

/**
 * Runs `use` and then closes the resource. The host limits a call's open handles, and the garbage
 * collector would free them too late.
 *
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

/** @param {Descriptor} file */
function readAll(file) {
  // Checked here because hosts return different error codes for reading a directory.
  if (file.stat().type === "directory") throw Object.assign(new Error("is-directory"), { payload: "is-directory" });
  const chunks = [];
  let length = 0;
  for (;;) {
    const [chunk, isEnd] = file.read(BigInt(CHUNK_BYTES), BigInt(length));
    chunks.push({ chunk, offset: length });
    length += chunk.length;
    if (isEnd) break;
  }
  const bytes = new Uint8Array(length);
  for (const { chunk, offset } of chunks) bytes.set(chunk, offset);
  return bytes;
}

/**
 * @param {Descriptor} directory
 * @param {string} path
 */
function ensureDirectory(directory, path) {
  try {
    if (directory.statAt(FOLLOW_SYMLINKS, path).type === "directory") return;
  } catch {
    // Usually the directory does not exist. Any other error is raised again by the call below.
  }
  directory.createDirectoryAt(path);
}

/** @param {Kind} kind */
function typePredicates(kind) {
  return {
    isFile: () => kind === "regular-file",
    isDirectory: () => kind === "directory",
    isSymbolicLink: () => kind === "symbolic-link",
  };
}
