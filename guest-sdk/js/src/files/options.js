/** @typedef {string | number | null | undefined | Record<string, any>} Options A string is an encoding. */

/** The permissions that a host gives a new file. It cannot be asked for fewer. */
const USUAL_MODE = 0o644;

/** Any mode will do in /tmp, which no other user can enter. @param {unknown} path */
export const isPrivate = (path) => String(path).startsWith("/tmp/");

/**
 * Returns the options as an object, and throws on one of Node's that is not implemented. Ignoring it would
 * make a tool behave differently in the plugin than in its tests, which run in Node.
 *
 * @param {Options} options
 * @param {string[]} [missing] The options that Node has for this function and a plugin does not.
 * @returns {Record<string, any>}
 */
export function checkOptions(options, missing = []) {
  const given =
    typeof options === "object" ? { ...options } : { [typeof options === "number" ? "mode" : "encoding"]: options };
  given.signal?.throwIfAborted();
  const key = missing.find((name) => given[name] && !(name === "encoding" && /^utf-?8$/i.test(given[name])));
  if (key) throw notAvailable(key, given[key]);
  return given;
}

/** @param {number | string | undefined} mode @param {unknown} path The new file or directory. */
export function checkMode(mode, path) {
  const bits = typeof mode === "string" ? parseInt(mode, 8) : mode;
  if (bits && (bits & USUAL_MODE) !== USUAL_MODE && !isPrivate(path))
    throw notAvailable("mode", `0o${bits.toString(8)}`);
}

/** @type {(key: string, value: unknown) => Error} */
export const notAvailable = (key, value) =>
  new TypeError(`the file option \`${key}: ${value}\` is not available in a plugin`);
