// The parts of Node that a plugin does not have. They can be imported, and throw when they are used.

export const NO_SOCKETS = "a plugin has no sockets. It can make HTTP requests, with `fetch` or `node:http`";
export const NATIVE_CODE = "a native addon, which a plugin cannot run. Choose a package that is all JavaScript";
export const NO_PROCESSES = "a plugin cannot start processes";
export const NO_THREADS = "a plugin has no threads";

/** @type {Record<string, string | undefined>} */
const REASONS = {
  child_process: NO_PROCESSES,
  cluster: NO_PROCESSES,
  crypto: "a plugin's node:crypto has only hashes, HMAC, key derivation and random values",
  dgram: NO_SOCKETS,
  dns: NO_SOCKETS,
  "dns/promises": NO_SOCKETS,
  http: NO_SOCKETS,
  http2: NO_SOCKETS,
  https: NO_SOCKETS,
  net: NO_SOCKETS,
  tls: NO_SOCKETS,
  worker_threads: NO_THREADS,
  zlib: "a plugin's node:zlib has only gzip and deflate",
};

/**
 * @param {string} what
 * @param {string} [reason]
 */
export function unsupported(what, reason = "a plugin runs outside Node") {
  // A plugin that is built from an MCP server sets this, since the server may swallow or reword the error.
  Reflect.get(globalThis, "__toolcribOnUnsupported")?.(what, reason);
  return Object.assign(new Error(`${what} is not available: ${reason}`), { code: "ERR_NOT_AVAILABLE_IN_PLUGIN" });
}

/**
 * Returns a function that throws. A class can extend it.
 *
 * @param {string} what
 * @param {string} [reason]
 */
export function refusing(what, reason) {
  return function () {
    throw unsupported(what, reason);
  };
}

/**
 * Gives a module every function that Node's own has.
 *
 * @param {Record<string, unknown>} provided
 * @param {string} name
 * @param {string[]} functions
 * @param {Record<string, unknown>} tables
 */
export function complete(provided, name, functions, tables) {
  for (const key of functions) {
    if (!(key in provided)) provided[key] = refusing(`${name}.${key}`, REASONS[name]);
  }
  return Object.assign(provided, tables);
}
