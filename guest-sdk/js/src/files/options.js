/** @typedef {string | number | null | undefined | Record<string, any>} Options A string is an encoding. */

/** The permissions that a host gives a new file. It cannot be asked for fewer. */
const USUAL_MODE = 0o644;

/** Any mode will do in /tmp, which no other user can enter. @param {unknown} path */
export const isPrivate = (path) => String(path).startsWith("/tmp/");

/**
 * Returns the options as an object, and throws on one that is not implemented. Ignoring it would
 * make a tool behave differently in the plugin than in its tests, which run in Node.
 *
 * @param {Options} options
 * @param {string[]} known The implemented options, other than `encoding`, `mode` and `signal`.
 * @param {unknown} [path] The file that is to have the `mode`.
 * @returns {Record<string, any>}
 */
export function checkOptions(options, known, path) {
  const given =
    typeof options === "object" ? { ...options } : { [typeof options === "number" ? "mode" : "encoding"]: options };
  given.signal?.throwIfAborted();
  for (const [key, value] of Object.entries(given)) {
    const isKnown =
      key === "mode"
        ? (value & USUAL_MODE) === USUAL_MODE || isPrivate(path)
        : [...known, "encoding", "signal"].includes(key);
    if (value && !isKnown) throw new TypeError(`the file option \`${key}: ${value}\` is not available in a plugin`);
  }
  return given;
}
