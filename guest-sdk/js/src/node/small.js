// Node's modules of which a plugin has only a few members.

import { NATIVE_CODE, NO_SOCKETS, refusing, unsupported } from "./unsupported.js";

/** @param {string} host @param {string} text */
const isHost = (host, text) => {
  try {
    return text === "" ? new URL(`http://${host}`).host !== "" : new URL(`http://${host}`).host === text;
  } catch {
    return false;
  }
};
/** @param {string} text */
const isIPv4 = (text) => /^\d+(\.\d+){3}$/.test(text) && isHost(text, text);
/** @param {string} text */
const isIPv6 = (text) => /^[\da-f:.]+(%[\w.:-]+)?$/i.test(text) && isHost(`[${text.replace(/%.*/, "")}]`, "");

/** @param {unknown} name */
function requireAtRunTime(name) {
  // A package may catch the error, and throw one of its own that hides the cause.
  if (String(name).endsWith(".node")) console.warn(`cannot load "${name}": it is ${NATIVE_CODE}`);
  const reason = "a plugin is bundled when it is built, so write `import`, or `require` in a CommonJS file";
  throw Object.assign(unsupported(`\`${name}\` through createRequire`, reason), { code: "MODULE_NOT_FOUND" });
}

/** http2-wrapper, which got imports, makes one as it loads, to find a class of Node's. It cannot be used. */
class TLSSocket {
  _handle = { _parentWrap: {} };
  connect = refusing("TLSSocket.connect", NO_SOCKETS);
  on = refusing("TLSSocket.on", NO_SOCKETS);
  write = refusing("TLSSocket.write", NO_SOCKETS);
}

const modules = {
  console,
  module: {
    /** The bundler fills this in. @type {string[]} */
    builtinModules: [],
    /** @type {(name: string) => boolean} */
    isBuiltin: (name) => modules.module.builtinModules.includes(name.replace(/^node:/, "")),
    createRequire: () => Object.assign(requireAtRunTime, { resolve: requireAtRunTime }),
  },
  net: { isIPv4, isIPv6, isIP: (/** @type {string} */ text) => (isIPv4(text) ? 4 : isIPv6(text) ? 6 : 0) },
  perfHooks: { performance },
  tls: { TLSSocket },
  tty: { isatty: () => false },
  webStreams: Object.fromEntries(
    Object.getOwnPropertyNames(globalThis)
      .filter((name) => /Stream|QueuingStrategy/.test(name))
      .map((name) => [name, Reflect.get(globalThis, name)]),
  ),
  workerThreads: { isMainThread: true, threadId: 0, parentPort: null, workerData: null },
};

export default modules;
