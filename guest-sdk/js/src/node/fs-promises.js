// `node:fs/promises`.

import { Buffer } from "node:buffer";

import { CONSTANTS } from "../files/descriptors.js";
import { files } from "../files/host.js";
import { refusing } from "./unsupported.js";

/** @type {(action: Function, ...first: unknown[]) => (...args: any[]) => Promise<any>} */
const promised =
  (action, ...first) =>
  async (...args) =>
    action(...first, ...args);

/** Also takes the content in parts, such as from a stream. @param {Function} write */
const writingParts =
  (write) => async (/** @type {unknown} */ target, /** @type {any} */ data, /** @type {any} */ options) => {
    const isWhole = typeof data === "string" || ArrayBuffer.isView(data);
    if (isWhole || !(data?.[Symbol.asyncIterator] || data?.[Symbol.iterator])) return write(target, data, options);
    write(target, "", options);
    const encoding = typeof options === "string" ? options : options?.encoding;
    for await (const part of data) files.appendFile(target, part, encoding);
  };

/** @param {number} fd */
function fileHandle(fd) {
  let isOpen = true;
  const close = async () => {
    if (isOpen) files.close(fd);
    isOpen = false;
  };
  const streamHint = "use fs.createReadStream or fs.createWriteStream";
  return {
    fd,
    close,
    [Symbol.asyncDispose]: close,
    readFile: promised(files.readFile, fd),
    writeFile: promised(writingParts(files.writeFile), fd),
    appendFile: promised(writingParts(files.appendFile), fd),
    stat: promised(files.fstat, fd),
    truncate: promised(files.ftruncate, fd),
    utimes: promised(files.futimes, fd),
    sync: promised(files.fsync, fd),
    datasync: promised(files.fsync, fd),
    /** @type {(first: any, ...range: unknown[]) => Promise<object>} */
    async read(first, ...range) {
      if (ArrayBuffer.isView(first)) return { bytesRead: files.read(fd, first, ...range), buffer: first };
      const buffer = first?.buffer ?? Buffer.alloc(16384);
      return { bytesRead: files.read(fd, buffer, first), buffer };
    },
    /** @type {(buffer: string | Uint8Array, ...range: unknown[]) => Promise<object>} */
    write: async (buffer, ...range) => ({ bytesWritten: files.write(fd, buffer, ...range), buffer }),
    createReadStream: refusing("FileHandle.createReadStream", streamHint),
    createWriteStream: refusing("FileHandle.createWriteStream", streamHint),
    readLines: refusing("FileHandle.readLines", streamHint),
  };
}

const ON_DESCRIPTORS = ["close", "fdatasync", "fstat", "fsync", "ftruncate", "futimes", "read", "write"];

export default {
  ...Object.fromEntries(
    Object.entries(files).flatMap(([name, action]) =>
      ON_DESCRIPTORS.includes(name) ? [] : [[name, promised(action)]],
    ),
  ),
  constants: CONSTANTS,
  writeFile: writingParts(files.writeFile),
  appendFile: writingParts(files.appendFile),
  open: async (/** @type {Parameters<typeof files.open>} */ ...args) => fileHandle(files.open(...args)),
};
