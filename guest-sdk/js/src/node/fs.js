// `node:fs`. WASI's calls are synchronous, so the callbacks and the streams are built on those.

import promises from "node:fs/promises";
import { Readable, Writable } from "node:stream";

import { CONSTANTS } from "../files/descriptors.js";
import { files } from "../files/host.js";
import { Dir, Dirent, Stats } from "../files/stats.js";
import { toBuffer, withCallback } from "./bytes.js";

/** @typedef {Record<string, any>} Options */
/** @typedef {(error?: Error | null) => void} Callback */

/** Node's size for each read of a file's stream. */
const CHUNK_BYTES = 65536;

/** @param {unknown} path */
function existsSync(path) {
  try {
    return Boolean(files.stat(path));
  } catch (error) {
    // The file may exist in the project, so "no" could be the wrong answer.
    if (Object(error).code === "ENOTSUP") throw error;
    return false;
  }
}

/** @type {(action: () => unknown, callback: Callback) => void} */
const attempt = (action, callback) => withCallback(action)((/** @type {Error | null} */ error) => callback(error));

/**
 * Makes a stream that opens its file when it starts, and closes it when it ends.
 *
 * @param {typeof Readable | typeof Writable} Base
 * @param {unknown} path
 * @param {Options} options
 * @param {Options} methods
 */
function fileStream(Base, path, { fd, flags, mode, autoClose = true, ...options }, methods) {
  /** @type {any} */
  const stream = new Base({
    ...options,
    ...methods,
    autoDestroy: autoClose,
    construct: (/** @type {Callback} */ callback) =>
      attempt(() => {
        if (stream.fd !== null) return;
        stream.fd = files.open(path, flags, mode);
        stream.emit("open", stream.fd);
        stream.emit("ready");
      }, callback),
    destroy: (/** @type {Error | null} */ error, /** @type {Callback} */ callback) =>
      attempt(
        () => stream.fd === null || files.close(stream.fd),
        (closing) => callback(error ?? closing),
      ),
  });
  /** @param {Callback} [callback] */
  function close(callback) {
    if (callback && stream.closed) queueMicrotask(callback);
    else if (callback) stream.once("close", callback);
    return Base === Writable && autoClose ? stream.end() : stream.destroy();
  }
  return Object.assign(stream, { path, fd: fd?.fd ?? fd ?? null, close });
}

/** @param {string | Options | undefined} options @returns {Options} */
const asObject = (options) => (typeof options === "string" ? { encoding: options } : { ...options });

/** @type {(path: unknown, options?: string | Options) => Readable} */
function createReadStream(path, given) {
  const { start, end = Infinity, highWaterMark = CHUNK_BYTES, ...options } = asObject(given);
  const stream = fileStream(Readable, path, { highWaterMark, ...options }, { read });
  /** @param {number} size */
  function read(size) {
    const offset = (start ?? 0) + stream.bytesRead;
    const chunk = toBuffer(new Uint8Array(Math.max(0, Math.min(size, end + 1 - offset))));
    const length = chunk.length && files.read(stream.fd, chunk, { position: start === undefined ? null : offset });
    stream.bytesRead += length;
    queueMicrotask(() => stream.push(length > 0 ? chunk.subarray(0, length) : null));
  }
  return Object.assign(stream, { start, end, bytesRead: 0 });
}

/** @type {(path: unknown, options?: string | Options) => Writable} */
function createWriteStream(path, given) {
  const { start, encoding, flags = "w", ...options } = asObject(given);
  const stream = fileStream(Writable, path, { flags, defaultEncoding: encoding, ...options }, { write });
  /** @type {(chunk: Uint8Array, encoding: string, callback: Callback) => void} */
  function write(chunk, _encoding, callback) {
    const position = start === undefined ? null : start + stream.bytesWritten;
    attempt(() => (stream.bytesWritten += files.write(stream.fd, chunk, { position })), callback);
  }
  return Object.assign(stream, { bytesWritten: 0 });
}

/**
 * `read` and `write` also give their callback the buffer.
 * @param {Function} action @param {string} count The name of the result when the function is promisified.
 */
function transferring(action, count) {
  /** @type {(fd: number, buffer: unknown, ...rest: any[]) => void} */
  const transfer = (fd, buffer, ...rest) => {
    const callback = rest.pop();
    withCallback(() => action(fd, buffer, ...rest))((/** @type {unknown} */ error, length = 0) =>
      callback(error, length, buffer),
    );
  };
  /** @type {(fd: number, buffer: unknown, ...rest: unknown[]) => Promise<object>} */
  const promised = async (fd, buffer, ...rest) => ({ [count]: action(fd, buffer, ...rest), buffer });
  return Object.assign(transfer, { [Symbol.for("nodejs.util.promisify.custom")]: promised });
}

/** @type {Record<string, any>} */
const fs = {
  ...Object.fromEntries(
    Object.entries(files).flatMap(([name, action]) => [
      [name, withCallback(action)],
      [`${name}Sync`, action.bind(undefined)],
    ]),
  ),
  ...CONSTANTS,
  constants: CONSTANTS,
  promises,
  Dir,
  Dirent,
  Stats,
  existsSync,
  createReadStream,
  createWriteStream,
  // graceful-fs makes its streams by applying these to an object of its own, and uses what they return.
  ReadStream: createReadStream,
  WriteStream: createWriteStream,
  read: transferring(files.read, "bytesRead"),
  write: transferring(files.write, "bytesWritten"),
  /** @type {(fd: number, callback?: Callback) => void} */
  close: (fd, callback = () => {}) => attempt(() => files.close(fd), callback),
  /** @type {(path: unknown, callback: (exists: boolean) => void) => void} */
  exists: (path, callback) => queueMicrotask(() => callback(existsSync(path))),
};
fs.realpath.native = fs.realpath;
fs.realpathSync.native = fs.realpathSync;

export default fs;
