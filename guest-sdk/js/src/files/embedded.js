// The files of the project and its packages that the build put in the plugin, as a read-only directory.
// `toolchain/embed.js` chooses them.

/** @import { Descriptor, Stat } from "./wasi.js" */
/** @typedef {Record<string, string | string[] | null | undefined>} Table A file's bytes in base64, a folder's names, or null for a path that does not exist. */

/** Where the project's folder is, to `__dirname` and `import.meta.url`. */
export const EMBEDDED_ROOT = "/.plugin";

/** @type {(payload: string) => never} */
const fail = (payload) => {
  throw Object.assign(new Error(payload), { payload });
};
const readOnly = () => fail("read-only");

/** @param {string} path */
function find(path) {
  /** @type {Table} */
  const table = Reflect.get(globalThis, "__toolcribFiles") ?? {};
  /** @type {string[]} */
  const names = [];
  for (const name of path.split("/")) {
    if (name === "..") names.pop();
    else if (name !== ".") names.push(name);
  }
  const key = names.join("/");
  const content = table[`/${key}`];
  if (typeof content === "string" || content) return { key, content };
  const siblings = table[`/${names.slice(0, -1).join("/")}`];
  const isAbsent = content === null || (Array.isArray(siblings) && !siblings.includes(String(names.at(-1))));
  return fail(isAbsent ? "no-entry" : "not-embedded");
}

/** @param {string} path @returns {Stat} */
function stat(path) {
  const { content } = find(path);
  if (Array.isArray(content)) return { type: "directory", size: 0n };
  return { type: "regular-file", size: BigInt(Math.floor((content.length * 3) / 4)) };
}

/** @returns {Descriptor} */
export function embeddedDirectory(here = "") {
  /** @type {Uint8Array | undefined} */
  let bytes;
  return {
    openAt: (_lookup, path, _open, { write }) => (write ? readOnly() : embeddedDirectory(find(path).key)),
    stat: () => stat(here),
    statAt: (_lookup, path) => stat(path),
    read(length, offset) {
      bytes ??= decode(String(find(here).content));
      return [bytes.subarray(Number(offset), Number(offset + length)), offset + length >= bytes.length];
    },
    readDirectory() {
      const { content } = find(here);
      const names = Array.isArray(content) ? [...content] : fail("not-directory");
      const entry = (/** @type {string | undefined} */ name) =>
        name === undefined ? undefined : { name, type: stat(`${here}/${name}`).type };
      return { readDirectoryEntry: () => entry(names.pop()), [Symbol.dispose]: () => undefined };
    },
    readlinkAt: () => fail("invalid"),
    write: readOnly,
    setSize: readOnly,
    setTimes: readOnly,
    sync: readOnly,
    createDirectoryAt: readOnly,
    removeDirectoryAt: readOnly,
    unlinkFileAt: readOnly,
    renameAt: readOnly,
    [Symbol.dispose]: () => undefined,
  };
}

/** @param {string} base64 */
function decode(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}
