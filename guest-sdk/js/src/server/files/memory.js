// A tree of files in memory, as a WASI directory. One holds the files that ship with the server, and
// another takes what its start writes during the build.

import { normalize, parentOf } from "../paths.js";

/** @import { Descriptor, Stat } from "../../files/wasi.js" */
/** @typedef {Uint8Array | string | null | Set<string>} Entry Bytes, base64, a file that was left out, or a folder's names. */

/** @type {(payload: string) => never} */
export const fail = (payload) => {
  throw Object.assign(new Error(payload), { payload });
};

export class MemoryTree {
  /** By absolute path. @type {Map<string, Entry>} */
  entries = new Map([["/", new Set()]]);

  /** Makes the folders above it too. @type {(path: string, entry: Entry) => void} */
  add(path, entry) {
    if (path === "/") return;
    if (!this.entries.has(parentOf(path))) this.add(parentOf(path), new Set());
    this.#names(parentOf(path)).add(path.slice(path.lastIndexOf("/") + 1));
    this.entries.set(path, entry);
  }

  /** @param {string} path */
  #get(path) {
    const entry = this.entries.get(path);
    return entry === undefined ? fail("no-entry") : entry;
  }

  /** @param {string} path */
  #names(path) {
    const entry = this.#get(path);
    return entry instanceof Set ? entry : fail("not-directory");
  }

  /** @param {string} path @returns {Uint8Array} */
  #bytes(path) {
    const entry = this.#get(path);
    if (entry instanceof Uint8Array) return entry;
    if (typeof entry !== "string") return fail(entry ? "is-directory" : "not-shipped");
    this.entries.set(path, Reflect.get(Uint8Array, "fromBase64")(entry));
    return this.#bytes(path);
  }

  /** @param {string} path @returns {Stat} */
  #stat(path) {
    const entry = this.#get(path);
    if (entry instanceof Set) return { type: "directory", size: 0n };
    return { type: "regular-file", size: BigInt(entry === null ? 0 : this.#bytes(path).length) };
  }

  /** @param {string} path */
  #remove(path) {
    const entry = this.#get(path);
    this.#names(parentOf(path)).delete(path.slice(path.lastIndexOf("/") + 1));
    this.entries.delete(path);
    return entry;
  }

  /** @type {(path: string, size: number) => Uint8Array} */
  #resize(path, size) {
    const bytes = new Uint8Array(size);
    bytes.set(this.#bytes(path).subarray(0, size));
    this.entries.set(path, bytes);
    return bytes;
  }

  /** @returns {Descriptor} */
  open(here = "/") {
    const at = (/** @type {string} */ path) => normalize(`${here}/${path}`);
    return {
      openAt: (_lookup, path, { create, exclusive, truncate }) => {
        const exists = this.entries.has(at(path));
        if (exists && exclusive) fail("exist");
        if (exists ? truncate : create) this.add(at(path), new Uint8Array());
        this.#get(at(path));
        return this.open(at(path));
      },
      stat: () => this.#stat(here),
      statAt: (_lookup, path) => this.#stat(at(path)),
      read: (length, offset) => {
        const bytes = this.#bytes(here);
        return [bytes.subarray(Number(offset), Number(offset + length)), offset + length >= bytes.length];
      },
      write: (bytes, offset) => {
        const size = Math.max(this.#bytes(here).length, Number(offset) + bytes.length);
        this.#resize(here, size).set(bytes, Number(offset));
        return BigInt(bytes.length);
      },
      readDirectory: () => {
        const entries = Array.from(this.#names(here), (name) => ({
          name,
          type: /** @type {Stat["type"]} */ (this.#get(at(name)) instanceof Set ? "directory" : "regular-file"),
        }));
        return { readDirectoryEntry: () => entries.pop(), [Symbol.dispose]: () => undefined };
      },
      readlinkAt: () => fail("invalid"),
      setSize: (size) => void this.#resize(here, Number(size)),
      setTimes: () => undefined,
      sync: () => undefined,
      createDirectoryAt: (path) => (this.entries.has(at(path)) ? fail("exist") : this.add(at(path), new Set())),
      removeDirectoryAt: (path) => void (this.#names(at(path)).size > 0 ? fail("not-empty") : this.#remove(at(path))),
      unlinkFileAt: (path) => void this.#remove(at(path)),
      renameAt: (path, _to, newPath) => {
        const bytes = this.#bytes(at(path));
        this.#remove(at(path));
        this.add(at(newPath), bytes);
      },
      [Symbol.dispose]: () => undefined,
    };
  }
}
