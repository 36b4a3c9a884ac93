// `node:path`, always with POSIX rules.

import path from "polyfill:path-browserify";

import { refusing } from "./unsupported.js";

const refusals = Object.keys(path)
  .filter((name) => typeof path[name] === "function")
  .map((name) => [name, refusing(`path.win32.${name}`, "a plugin's paths follow POSIX rules")]);

const { format } = path;

export default Object.assign(path, {
  /** Since Node 19, an extension gets a dot if it has none. @param {{ ext?: string }} parts */
  format: (parts) => format({ ...parts, ext: parts.ext?.replace(/^(?=[^.])/, ".") }),
  win32: {
    ...Object.fromEntries(refusals),
    sep: "\\",
    delimiter: ";",
    /** Code that checks a path often applies both systems' rules. @param {string} name */
    isAbsolute: (name) => /^([a-z]:)?[\\/]/i.test(name),
  },
  toNamespacedPath: (/** @type {string} */ name) => name,
});
