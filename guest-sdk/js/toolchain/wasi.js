// The WASI that the engine gets while it runs a top level. It has only the files that it is given, in
// memory. Node's own WASI opens real folders, and is documented not to confine the code that it runs.

import { randomFillSync } from "node:crypto";

/** The maximum number of bytes of output that are kept. The end is kept, since the engine reports a failure last. */
const MAX_OUTPUT = 1 << 20;

const [SUCCESS, BAD_DESCRIPTOR, NO_ENTRY, NOT_SUPPORTED] = [0, 8, 44, 58];
const [CHARACTER_DEVICE, DIRECTORY, REGULAR_FILE] = [2, 3, 4];
const ALL_RIGHTS = 2n ** 64n - 1n;
const REAL_TIME_CLOCK = 0;

/** @typedef {Record<string, Map<string, Uint8Array>>} Folders The files in each preopened folder. */
/** @typedef {{ type: number, bytes: Uint8Array, position: number, files?: Map<string, Uint8Array> }} Open */

export class MemoryWasi {
  /** Set this before the engine runs. @type {WebAssembly.Memory} */
  memory = new WebAssembly.Memory({ initial: 0 });
  /** @type {Buffer[]} */
  #output = [];
  #outputSize = 0;
  /** By descriptor. A folder's `bytes` are its name. @type {(Open | undefined)[]} */
  #open;
  #variables;

  /** @param {{ input: string, variables: Record<string, string>, folders: Folders }} contents */
  constructor({ input, variables, folders }) {
    this.#variables = Object.entries(variables).map(([name, value]) => Buffer.from(`${name}=${value}\0`));
    this.#open = [
      ...[input, "", ""].map((text) => ({ type: CHARACTER_DEVICE, bytes: Buffer.from(text), position: 0 })),
      ...Object.entries(folders).map(([name, files]) => ({
        type: DIRECTORY,
        bytes: Buffer.from(name),
        position: 0,
        files,
      })),
    ];
  }

  /** The end of what the engine wrote to standard output and standard error. */
  get output() {
    return Buffer.concat(this.#output).toString();
  }

  /** @type {(address: number, length: number) => Buffer} */
  #at = (address, length) => Buffer.from(this.memory.buffer, address >>> 0, length >>> 0);
  /** @type {(address: number, value: number) => void} */
  #set32 = (address, value) => void this.#at(address, 4).writeUInt32LE(value);
  /** @type {(address: number, value: number | bigint) => void} */
  #set64 = (address, value) => void this.#at(address, 8).writeBigUInt64LE(BigInt(value));
  /** @type {(fd: number, path: number, length: number) => Uint8Array | undefined} */
  #find = (fd, path, length) =>
    this.#open[fd]?.files?.get(
      this.#at(path, length)
        .toString()
        .replace(/^(\.?\/)+/, ""),
    );

  /** @type {(address: number, count: number) => Buffer[]} */
  #vectors = (address, count) =>
    Array.from({ length: count }, (_, index) => {
      const vector = this.#at(address + index * 8, 8);
      return this.#at(vector.readUInt32LE(0), vector.readUInt32LE(4));
    });

  /** @type {(action: (open: Open, ...args: any[]) => number | void) => (fd: number, ...args: any[]) => number} */
  #onOpen =
    (action) =>
    (fd, ...args) =>
      this.#open[fd] ? (action(this.#open[fd], ...args) ?? SUCCESS) : BAD_DESCRIPTOR;

  /** @param {Buffer} bytes */
  #keep(bytes) {
    const kept = Buffer.from(bytes.subarray(-MAX_OUTPUT));
    this.#output.push(kept);
    this.#outputSize += kept.length;
    if (this.#outputSize < 2 * MAX_OUTPUT) return;
    this.#output = [Buffer.concat(this.#output).subarray(-MAX_OUTPUT)];
    this.#outputSize = MAX_OUTPUT;
  }

  /** The functions of `wasi_snapshot_preview1`. No result means success. @type {Record<string, Function | undefined>} */
  functions = {
    args_get: () => SUCCESS,
    args_sizes_get: (/** @type {number[]} */ ...results) => results.forEach((address) => this.#set32(address, 0)),
    /** @type {(count: number, size: number) => void} */
    environ_sizes_get: (count, size) => {
      this.#set32(count, this.#variables.length);
      this.#set32(size, Buffer.concat(this.#variables).length);
    },
    /** @type {(pointers: number, text: number) => void} */
    environ_get: (pointers, text) =>
      this.#variables.forEach((variable, index) => {
        this.#set32(pointers + index * 4, text);
        text += variable.copy(this.#at(text, variable.length));
      }),
    /** @type {(clock: number, precision: bigint, result: number) => void} */
    clock_time_get: (clock, _precision, result) =>
      this.#set64(result, clock === REAL_TIME_CLOCK ? BigInt(Date.now()) * 1_000_000n : process.hrtime.bigint()),
    /** @type {(address: number, length: number) => void} */
    random_get: (address, length) => void randomFillSync(this.#at(address, length)),
    proc_exit: (/** @type {number} */ code) => {
      throw new Error(`the engine exited with code ${code}`);
    },

    fd_close: (/** @type {number} */ fd) => void (this.#open[fd] = undefined),
    fd_fdstat_set_flags: () => NOT_SUPPORTED,
    fd_fdstat_get: this.#onOpen(({ type }, result) => {
      this.#at(result, 8).fill(0).writeUInt8(type);
      [8, 16].forEach((offset) => this.#set64(result + offset, ALL_RIGHTS));
    }),
    fd_prestat_get: this.#onOpen(({ files, bytes }, result) => {
      if (!files) return BAD_DESCRIPTOR;
      this.#set32(result, 0);
      return this.#set32(result + 4, bytes.length);
    }),
    fd_prestat_dir_name: this.#onOpen(({ bytes }, address, length) => this.#at(address, length).set(bytes)),
    fd_seek: this.#onOpen((open, offset, whence, result) => {
      open.position = Math.max(0, Number([0, open.position, open.bytes.length][whence]) + Number(offset));
      this.#set64(result, open.position);
    }),
    fd_read: this.#onOpen((open, vectors, count, result) => {
      const start = open.position;
      for (const target of this.#vectors(vectors, count)) {
        const part = open.bytes.subarray(open.position, open.position + target.length);
        target.set(part);
        open.position += part.length;
      }
      this.#set32(result, open.position - start);
    }),
    fd_write: this.#onOpen(({ type }, vectors, count, result) => {
      if (type !== CHARACTER_DEVICE) return BAD_DESCRIPTOR;
      let written = 0;
      for (const part of this.#vectors(vectors, count).filter(({ length }) => length > 0)) {
        this.#keep(part);
        written += part.length;
      }
      return this.#set32(result, written);
    }),

    /** @type {(fd: number, flags: number, path: number, length: number, result: number) => number | void} */
    path_filestat_get: (fd, _flags, path, length, result) => {
      const bytes = this.#find(fd, path, length);
      if (!bytes) return NO_ENTRY;
      this.#at(result, 64).fill(0).writeUInt8(REGULAR_FILE, 16);
      return this.#set64(result + 32, bytes.length);
    },
    /** @type {(fd: number, flags: number, path: number, length: number, ...rest: any[]) => number | void} */
    path_open: (fd, _flags, path, length, ...rest) => {
      const bytes = this.#find(fd, path, length);
      if (!bytes) return NO_ENTRY;
      return this.#set32(rest.at(-1), this.#open.push({ type: REGULAR_FILE, bytes, position: 0 }) - 1);
    },
  };
}
