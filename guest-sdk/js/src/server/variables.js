// Rules about a server's variables. The toolchain uses them too.

/** @import { Request } from "./types.js" */

/** Variables that libraries look for, and that no server needs. */
const NOISE =
  /^(node|npm|bun|deno|dotenv|otel|xdg|lc|ssl|ws|uv|yargs|jest|vitest)_|^(ci|home|path|pwd|shell|term|tz|lang|language|user|port|_)$|(^|_)(debug|proxy|colors?|colorterm|log|verbose|deprecation|te?mp|tmpdir|version)(_|$)/i;

/** @param {string} name */
export const isNoise = (name) => !/^[A-Z][A-Z\d_]*$/.test(name) || NOISE.test(name);

/** @type {(request: Request, name: string) => boolean} */
export const isSecret = ({ secret_endings, placeholder_prefix, variables }, name) =>
  variables[name] === placeholder_prefix + name ||
  secret_endings.some((ending) => `_${name.toUpperCase()}`.endsWith(ending));

/**
 * Returns the variables that a server's complaint names.
 *
 * @param {string} complaint
 * @param {string[]} read
 * @param {boolean} isListed If the server copied all its variables, it may have read any from the copy.
 */
export function namedIn(complaint, read, isListed) {
  const words = new Set(complaint.split(/\W+/));
  const possible = isListed ? [...words].filter((word) => /^(?!ERR_|MODULE_)[A-Z]\w*_[A-Z]/.test(word)) : [];
  const named = [
    ...read.filter((name) => words.has(name) && name.length > 2),
    ...possible.filter((it) => !isNoise(it)),
  ];
  return [...new Set(named)];
}
