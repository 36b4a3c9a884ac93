// What `stat`, `readdir` and `opendir` return.

/** @import { Identity, Kind, Stat, Timestamp } from "./wasi.js" */

/** @param {Timestamp} [time] */
const milliseconds = ({ seconds, nanoseconds } = { seconds: 0n, nanoseconds: 0 }) =>
  Number(seconds) * 1e3 + nanoseconds / 1e6;

class Typed {
  /** @param {Kind} kind */
  constructor(kind) {
    this.isFile = () => kind === "regular-file";
    this.isDirectory = () => kind === "directory";
    this.isSymbolicLink = () => kind === "symbolic-link";
    this.isBlockDevice = this.isCharacterDevice = this.isFIFO = this.isSocket = () => false;
  }
}

export class Dirent extends Typed {
  /** @param {string} name @param {string} parentPath @param {Kind} kind */
  constructor(name, parentPath, kind) {
    super(kind);
    this.name = name;
    this.parentPath = parentPath;
  }

  get path() {
    return this.parentPath;
  }
}

export class Dir {
  #entries;

  /** @param {string} path @param {Dirent[]} entries */
  constructor(path, entries) {
    this.path = path;
    this.#entries = entries.values();
  }

  readSync = () => this.#entries.next().value ?? null;
  closeSync = () => undefined;
  read = promiseOrCallback(this.readSync);
  close = promiseOrCallback(this.closeSync);

  async *[Symbol.asyncIterator]() {
    yield* this.#entries;
  }
}

/** @type {(action: () => unknown) => (callback?: (error: null, result: unknown) => void) => unknown} */
const promiseOrCallback = (action) => (callback) =>
  callback ? queueMicrotask(() => callback(null, action())) : Promise.resolve(action());

export class Stats extends Typed {
  /**
   * @param {Stat} stat
   * @param {Identity | undefined} identity
   * @param {boolean} [isBigint]
   */
  constructor(stat, identity, isBigint = false) {
    super(stat.type);
    const number = (/** @type {number | bigint} */ value) =>
      isBigint ? BigInt(Math.floor(Number(value))) : Number(value);
    this.size = number(stat.size);
    this.mtimeMs = number(milliseconds(stat.dataModificationTimestamp));
    this.mtime = new Date(Number(this.mtimeMs));

    const [atimeMs, ctimeMs] = [milliseconds(stat.dataAccessTimestamp), milliseconds(stat.statusChangeTimestamp)];
    const others = {
      // WASI has no permissions, so these are the usual ones.
      mode: number(this.isDirectory() ? 0o40755 : this.isSymbolicLink() ? 0o120777 : 0o100644),
      // Packages compare these two so as not to copy a file onto itself.
      dev: number(BigInt.asUintN(48, identity?.upper ?? 0n)),
      ino: number(BigInt.asUintN(48, identity?.lower ?? 0n)),
      ...{ atimeMs: number(atimeMs), atime: new Date(atimeMs), ctimeMs: number(ctimeMs), ctime: new Date(ctimeMs) },
      // As in Node on a file system that does not record it.
      ...{ birthtimeMs: number(ctimeMs), birthtime: new Date(ctimeMs) },
    };
    // Not enumerable, so that a tool that returns the whole object shows the model only the size and the time.
    for (const [key, value] of Object.entries(others)) Object.defineProperty(this, key, { value, writable: true });
  }
}
