// What `stat` and `readdir` return.

/** @import { Kind, Stat, Timestamp } from "./wasi.js" */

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

export class Stats extends Typed {
  #stat;

  /** @param {Stat} stat */
  constructor(stat) {
    super(stat.type);
    this.#stat = stat;
    this.size = Number(stat.size);
    this.mtimeMs = milliseconds(stat.dataModificationTimestamp);
    this.mtime = new Date(this.mtimeMs);
  }

  /** WASI has no permissions, so these are the usual ones. */
  get mode() {
    return this.isDirectory() ? 0o40755 : this.isSymbolicLink() ? 0o120777 : 0o100644;
  }

  get atimeMs() {
    return milliseconds(this.#stat.dataAccessTimestamp);
  }

  get ctimeMs() {
    return milliseconds(this.#stat.statusChangeTimestamp);
  }

  get atime() {
    return new Date(this.atimeMs);
  }

  get ctime() {
    return new Date(this.ctimeMs);
  }
}
