// `process`. It imports no other module, because many packages only look at it.

import { refusing } from "./unsupported.js";

/** The version of Node whose modules the SDK follows. */
const NODE_VERSION = "20.19.0";

/** A plugin gets no signal and has no exit, so a listener can be added, and only `emit` calls it. */
function events() {
  /** @type {{ name: string | symbol, listener: Function, once: boolean }[]} */
  let entries = [];
  /** @param {boolean} once */
  const adding = (once) =>
    /** @this {object} @param {string | symbol} name @param {Function} listener */
    function (name, listener) {
      entries.push({ name, listener, once });
      return this;
    };
  /** @this {object} @param {string | symbol} name @param {Function} [listener] */
  function off(name, listener) {
    entries = entries.filter((entry) => entry.name !== name || (listener && entry.listener !== listener));
    return this;
  }
  /** @param {string | symbol} name */
  const listeners = (name) => entries.filter((entry) => entry.name === name).map(({ listener }) => listener);
  return {
    on: adding(false),
    addListener: adding(false),
    prependListener: adding(false),
    once: adding(true),
    off,
    removeListener: off,
    removeAllListeners: off,
    listeners,
    listenerCount: (/** @type {string} */ name) => listeners(name).length,
    getMaxListeners: () => Infinity,
    setMaxListeners: () => undefined,
    /** @param {string | symbol} name @param {unknown[]} args */
    emit(name, ...args) {
      const called = listeners(name);
      entries = entries.filter((entry) => entry.name !== name || !entry.once);
      called.forEach((listener) => listener.apply(this, args));
      return called.length > 0;
    },
  };
}

/** @param {number} fd @param {"log" | "error"} method */
const output = (fd, method) => ({
  ...events(),
  fd,
  isTTY: false,
  writable: true,
  /** @param {string | Uint8Array} chunk @param {unknown[]} rest */
  write(chunk, ...rest) {
    console[method]((typeof chunk === "string" ? chunk : new TextDecoder().decode(chunk)).replace(/\n$/, ""));
    const callback = rest.at(-1);
    if (typeof callback === "function") queueMicrotask(() => callback());
    return true;
  },
});

const nanoseconds = () => BigInt(Math.round(performance.now() * 1e6));

/** @param {[number, number]} [since] */
function hrtime([seconds, nanos] = [0, 0]) {
  const elapsed = Number(nanoseconds()) - seconds * 1e9 - nanos;
  return [Math.floor(elapsed / 1e9), elapsed % 1e9];
}

const process = {
  ...events(),
  env: __toolcrib.env,
  title: "toolcrib",
  platform: "linux",
  arch: "wasm32",
  pid: 1,
  argv: ["toolcrib", "/plugin"],
  execArgv: [],
  execPath: "toolcrib",
  features: {},
  // A package's browser build takes a version of Node as a promise of `require`.
  ...(__toolcribIsForNode
    ? { version: `v${NODE_VERSION}`, versions: { node: NODE_VERSION }, release: { name: "node" } }
    : { version: "", versions: {}, browser: true }),
  [Symbol.toStringTag]: __toolcribIsForNode ? "process" : "Object",
  stdout: output(1, "log"),
  stderr: output(2, "error"),
  cwd: () => "/",
  umask: () => 0o22,
  uptime: () => performance.now() / 1e3,
  hrtime: Object.assign(hrtime, { bigint: nanoseconds }),
  /** @type {(callback: Function, ...args: unknown[]) => void} */
  nextTick: (callback, ...args) => queueMicrotask(() => callback(...args)),
  emitWarning: (/** @type {unknown} */ warning) => console.warn(String(warning)),
  exit: refusing("process.exit", "a tool ends by returning or throwing"),
  chdir: refusing("process.chdir", "a plugin's working directory is always /"),
  memoryUsage: refusing("process.memoryUsage"),
  cpuUsage: refusing("process.cpuUsage"),
};

export default process;
