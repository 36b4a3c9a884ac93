// The engine has no file API. This is the everyday part of Node's, so that authors learn nothing
// new and their unit tests run on the real one.

import { createGrants } from "./grants.js";

/** @import { Descriptor, Kind } from "./wasi.js" */
/** @typedef {string | null | undefined | Record<string, unknown>} Options A string is an encoding. */

const FOLLOW = { symlinkFollow: true };
const CHUNK = 1 << 20;

/** @param {() => [Descriptor, string][]} getDirectories */
export function createFiles(getDirectories) {
  const within = createGrants(getDirectories);

  /**
   * @template Result
   * @param {string} path
   * @param {Parameters<Descriptor["openAt"]>[2]} how A file that may be created is opened for writing.
   * @param {(file: Descriptor) => Result} use
   */
  function withOpen(path, how, use) {
    const access = how.create ? { write: true } : { read: true };
    return within(path, (directory, rest) => closing(directory.openAt(FOLLOW, rest, how, access), use));
  }

  /**
   * @param {string} path
   * @param {string | Uint8Array} data
   * @param {Options} options
   * @param {string} usualFlag
   */
  function write(path, data, options, usualFlag) {
    const { flag = usualFlag } = supported(options, { flag: ["w", "wx", "a", "ax"] });
    const bytes = typeof data === "string" ? new TextEncoder().encode(data) : data;
    if (!(bytes instanceof Uint8Array)) throw new TypeError("a file's content must be a string or a Uint8Array");
    const [appends, exclusive] = [String(flag).startsWith("a"), String(flag).endsWith("x")];
    withOpen(path, { create: true, truncate: !appends, exclusive }, (file) => {
      const start = appends ? file.stat().size : 0n;
      for (let done = 0; done < bytes.length;) {
        done += Number(file.write(bytes.subarray(done, done + CHUNK), start + BigInt(done)));
      }
    });
  }

  return {
    /** @type {(path: string, options?: Options) => Promise<string | Uint8Array>} */
    async readFile(path, options) {
      const { encoding } = supported(options, { flag: ["r"] });
      const bytes = withOpen(path, {}, readAll);
      return encoding ? new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes) : bytes;
    },

    /** @type {(path: string, data: string | Uint8Array, options?: Options) => Promise<void>} */
    writeFile: async (path, data, options) => write(path, data, options, "w"),

    /** @type {(path: string, data: string | Uint8Array, options?: Options) => Promise<void>} */
    appendFile: async (path, data, options) => write(path, data, options, "a"),

    /** @type {(path: string, options?: Options) => Promise<unknown[]>} */
    async readdir(path, options) {
      const { withFileTypes } = supported(options, { withFileTypes: [true] });
      const entries = withOpen(path, { directory: true }, (folder) => closing(folder.readDirectory(), readEntries));
      return entries.map(({ name, type }) => (withFileTypes ? { name, parentPath: path, ...tests(type) } : name));
    },

    /** @param {string} path @param {Options} [options] */
    async stat(path, options) {
      supported(options, {});
      const found = within(path, (directory, rest) => directory.statAt(FOLLOW, rest));
      const { seconds = 0n, nanoseconds = 0 } = found.dataModificationTimestamp ?? {};
      const mtimeMs = Number(seconds) * 1e3 + nanoseconds / 1e6;
      return { size: Number(found.size), mtimeMs, mtime: new Date(mtimeMs), ...tests(found.type) };
    },

    /** @type {(path: string, options?: Options) => Promise<void>} */
    async mkdir(path, options) {
      const { recursive } = supported(options, { recursive: [true] });
      within(path, (directory, rest) => {
        if (!recursive) return directory.createDirectoryAt(rest);
        let parent = ".";
        for (const step of rest.split("/")) ensureDirectory(directory, (parent += `/${step}`));
      });
    },

    /** @type {(from: string, to: string) => Promise<void>} */
    async rename(from, to) {
      const target = within(to, (directory, rest) => ({ directory, rest }));
      within(from, (directory, rest) => directory.renameAt(rest, target.directory, target.rest));
    },

    /** @type {(path: string) => Promise<void>} */
    unlink: async (path) => within(path, (directory, rest) => directory.unlinkFileAt(rest)),

    /** @type {(path: string, options?: Options) => Promise<void>} */
    async rmdir(path, options) {
      supported(options, {});
      within(path, (directory, rest) => directory.removeDirectoryAt(rest));
    },
  };
}

/**
 * Refuses an option that would otherwise be ignored, since the tool's tests in Node would not show it.
 *
 * @param {Options} options
 * @param {Record<string, unknown[]>} values
 */
function supported(options, values) {
  const given = typeof options === "string" ? { encoding: options } : (options ?? {});
  for (const [key, value] of Object.entries(given)) {
    const isKnown = key === "encoding" ? /^utf-?8$/i.test(String(value)) : values[key]?.includes(value);
    if (value && !isKnown) throw new TypeError(`the file option \`${key}: ${value}\` is not available in a plugin`);
  }
  return given;
}

/**
 * The host caps a call's open handles, and the collector would free them too late.
 *
 * @template {Disposable} Resource
 * @template Result
 * @param {Resource} resource
 * @param {(resource: Resource) => Result} use
 */
function closing(resource, use) {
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
  // Hosts differ in what they call a read from a directory.
  if (file.stat().type === "directory") throw Object.assign(new Error("is-directory"), { payload: "is-directory" });
  const chunks = [];
  let length = 0;
  for (;;) {
    const [chunk, isEnd] = file.read(BigInt(CHUNK), BigInt(length));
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
    if (directory.statAt(FOLLOW, path).type === "directory") return;
  } catch {
    // Absent, or else creating it fails with the same error.
  }
  directory.createDirectoryAt(path);
}

/** @param {Kind} kind */
function tests(kind) {
  return {
    isFile: () => kind === "regular-file",
    isDirectory: () => kind === "directory",
    isSymbolicLink: () => kind === "symbolic-link",
  };
}
