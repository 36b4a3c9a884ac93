// Open files, and the functions of `node:fs` that read and write them, in their synchronous form.

import { Buffer } from "node:buffer";

import { nodeError, pathText, withNodeErrors } from "./grants.js";
import { checkMode, checkOptions, notAvailable } from "./options.js";
import { Stats } from "./stats.js";

/** @import { Descriptor } from "./wasi.js" */
/** @import { Options } from "./options.js" */
/** @typedef {{ file: Descriptor, path: string, position: number, appends: boolean }} OpenFile */

export const FOLLOW_SYMLINKS = { symlinkFollow: true };
const CHUNK_BYTES = 1 << 20;

/** Linux's values. */
export const CONSTANTS = {
  ...{ F_OK: 0, X_OK: 1, W_OK: 2, R_OK: 4, COPYFILE_EXCL: 1 },
  ...{ O_RDONLY: 0, O_WRONLY: 1, O_RDWR: 2, O_CREAT: 64, O_EXCL: 128, O_TRUNC: 512, O_APPEND: 1024 },
  ...{ S_IFMT: 0o170000, S_IFREG: 0o100000, S_IFDIR: 0o40000, S_IFLNK: 0o120000 },
};

/** @param {string | number} flags */
function parseFlags(flags) {
  const { O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND } = CONSTANTS;
  if (typeof flags === "string" && !/^(r|[wa]x?)\+?$/.test(flags)) {
    throw notAvailable("flag", flags);
  }
  /** @type {(letters: RegExp, bits: number) => boolean} */
  const has = (letters, bits) => (typeof flags === "string" ? letters.test(flags) : (flags & bits) !== 0);
  return {
    open: { create: has(/[wa]/, O_CREAT), exclusive: has(/x/, O_EXCL), truncate: has(/w/, O_TRUNC) },
    access: { read: !has(/^[wa]x?$/, O_WRONLY), write: has(/[wa+]/, O_WRONLY | O_RDWR) },
    appends: has(/a/, O_APPEND),
  };
}

/** @param {string | ArrayBufferView} data @param {BufferEncoding} [encoding] */
function toBytes(data, encoding) {
  if (typeof data === "string") return Buffer.from(data, encoding);
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  throw new TypeError("a file's content must be a string or a Uint8Array");
}

/** @typedef {Date | number | string} Time A number is in seconds. */

/** @param {Time} time */
function timestamp(time) {
  const milliseconds = time instanceof Date ? time.getTime() : Number(time) * 1e3;
  const val = { seconds: BigInt(Math.floor(milliseconds / 1e3)), nanoseconds: Math.floor((milliseconds % 1e3) * 1e6) };
  return /** @type {const} */ ({ tag: "timestamp", val });
}

/** @param {unknown} position */
const isGiven = (position) => (typeof position === "number" || typeof position === "bigint") && position >= 0;

/** @param {ReturnType<typeof import("./grants.js").createGrants>} inGrant */
export function createDescriptors(inGrant) {
  /** @type {Map<number, OpenFile>} */
  const files = new Map();
  let nextNumber = 3;

  /** @type {<Result>(fd: number, action: (open: OpenFile) => Result) => Result} */
  function using(fd, action) {
    const open = files.get(fd);
    if (!open) throw nodeError("EBADF", "bad file descriptor", String(fd));
    return withNodeErrors(open.path, () => action(open));
  }

  /** @type {(path: unknown, flags?: string | number | null, mode?: number) => number} */
  function open(path, flags, mode) {
    checkMode(mode, path);
    const { open, access, appends } = parseFlags(flags ?? "r");
    const file = inGrant(path, (directory, rest) => directory.openAt(FOLLOW_SYMLINKS, rest, open, access));
    files.set(nextNumber, { file, path: pathText(path), position: 0, appends });
    return nextNumber++;
  }

  /** The host limits a call's open handles, and the garbage collector would free them too late. @param {number} fd */
  function close(fd) {
    using(fd, ({ file }) => file[Symbol.dispose]());
    files.delete(fd);
  }

  /** @type {<Result>(source: unknown, flags: string, action: (fd: number) => Result) => Result} */
  function withOpen(source, flags, action) {
    if (typeof source === "number") return action(source);
    const fd = open(source, flags);
    try {
      return action(fd);
    } finally {
      close(fd);
    }
  }

  /** @type {(fd: number, length: number, position?: unknown) => Uint8Array} */
  const readChunk = (fd, length, position) =>
    using(fd, (open) => {
      // Checked here because hosts return different error codes for reading a directory.
      if (open.file.stat().type === "directory") throw nodeError("EISDIR", "it is a directory", open.path);
      const [bytes] = open.file.read(BigInt(length), BigInt(isGiven(position) ? Number(position) : open.position));
      if (!isGiven(position)) open.position += bytes.length;
      return bytes;
    });

  /** @type {(fd: number, bytes: Uint8Array, position?: unknown) => number} */
  function writeAll(fd, bytes, position) {
    if (fd === 1 || fd === 2) {
      console[fd === 1 ? "log" : "error"](new TextDecoder().decode(bytes).replace(/\n$/, ""));
      return bytes.length;
    }
    return using(fd, (open) => {
      const start = Number(open.appends ? open.file.stat().size : isGiven(position) ? position : open.position);
      for (let done = 0; done < bytes.length;) {
        done += Number(open.file.write(bytes.subarray(done, done + CHUNK_BYTES), BigInt(start + done)));
      }
      if (!isGiven(position)) open.position = start + bytes.length;
      return bytes.length;
    });
  }

  /** @type {(defaultFlag: string) => (target: unknown, data: string | Uint8Array, options?: Options) => void} */
  const writer = (defaultFlag) => (target, data, options) => {
    const { flag, encoding, mode } = checkOptions(options, ["flush"]);
    checkMode(mode, target);
    const bytes = toBytes(data, encoding ?? undefined);
    withOpen(target, flag ?? defaultFlag, (fd) => writeAll(fd, bytes));
  };

  /** @type {(fd: number, size?: number) => void} */
  const ftruncate = (fd, size = 0) => using(fd, ({ file }) => file.setSize(BigInt(size)));
  /** @type {(fd: number) => void} */
  const fsync = (fd) => using(fd, ({ file }) => file.sync());
  /** @type {(fd: number, accessed: Time, modified: Time) => void} */
  const futimes = (fd, accessed, modified) =>
    using(fd, ({ file }) => file.setTimes(timestamp(accessed), timestamp(modified)));

  return {
    open,
    close,
    ftruncate,
    fsync,
    fdatasync: fsync,
    writeFile: writer("w"),
    appendFile: writer("a"),
    futimes,
    /** @type {(path: unknown, accessed: Time, modified: Time) => void} */
    utimes: (path, accessed, modified) => withOpen(path, "r", (fd) => futimes(fd, accessed, modified)),
    /** @type {(fd: number, options?: { bigint?: boolean }) => Stats} */
    fstat: (fd, options) => using(fd, ({ file }) => new Stats(file.stat(), file.metadataHash?.(), options?.bigint)),
    /** @type {(path: unknown, size?: number) => void} */
    truncate: (path, size) => withOpen(path, "r+", (fd) => ftruncate(fd, size)),

    /** @type {(source: unknown, options?: Options) => string | Buffer} */
    readFile(source, options) {
      const { flag, encoding } = checkOptions(options);
      /** @type {Uint8Array[]} */
      const chunks = [];
      withOpen(source, flag ?? "r", (fd) => {
        for (let chunk; (chunk = readChunk(fd, CHUNK_BYTES)).length > 0;) chunks.push(chunk);
      });
      const bytes = Buffer.concat(chunks);
      return encoding ? bytes.toString(encoding) : bytes;
    },

    /** @type {(fd: number, buffer: ArrayBufferView, ...range: any[]) => number} */
    read(fd, buffer, ...range) {
      const { offset, length, position } = rangeIn(buffer, range);
      const chunk = readChunk(fd, length, position);
      toBytes(buffer).set(chunk, offset);
      return chunk.length;
    },

    /** @type {(fd: number, data: string | ArrayBufferView, ...range: any[]) => number} */
    write(fd, data, ...range) {
      if (typeof data === "string")
        return writeAll(fd, toBytes(data, range[1] ?? range.find(Buffer.isEncoding)), range[0]);
      const { offset, length, position } = rangeIn(data, range);
      return writeAll(fd, toBytes(data).subarray(offset, offset + length), position);
    },
  };
}

/**
 * @param {ArrayBufferView} buffer
 * @param {any[]} range An offset, a length and a position, or one object with those.
 */
function rangeIn(buffer, [first, length, position]) {
  const given = Object(first) === first ? first : { offset: first, length, position };
  const offset = given.offset ?? 0;
  return { offset, length: given.length ?? buffer.byteLength - offset, position: given.position };
}
