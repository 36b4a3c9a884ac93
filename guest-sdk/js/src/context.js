// The context that a tool receives as its second parameter, backed by the real host or by a `TestHost`.

import { createTools } from "./calls.js";

/** @import { Context, Store } from "../types/index.js" */
/** @import { Host, Level, Scope } from "./wit.js" */

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/**
 * Creates the context of one call. It calls the host only when it is used, so it can be created at
 * build time, and it costs nothing in a tool that ignores it.
 *
 * @param {Host} host
 * @returns {Context}
 */
export function createContext(host) {
  /** @type {ReturnType<Host["current"]> | undefined} */
  let call;
  /** @type {Context["metadata"] | undefined} */
  let metadata;
  const current = () => (call ??= host.current());
  /** @param {Level} level */
  const logger = (level) => (/** @type {unknown} */ message) => host.log(level, String(message));

  return {
    get id() {
      return current().id;
    },
    get session() {
      return current().session;
    },
    get turn() {
      return current().turn;
    },
    get metadata() {
      return (metadata ??= JSON.parse(current().metadata));
    },
    emit(event) {
      const json = JSON.stringify(event);
      if (!json?.startsWith("{")) throw new TypeError("an event must be a JSON object");
      host.emit(json);
    },
    progress: (done, total, message) => host.progress(done, total, message),
    log: { debug: logger("debug"), info: logger("info"), warn: logger("warn"), error: logger("error") },
    state: { session: createStore(host, "session"), plugin: createStore(host, "plugin") },
    tools: createTools(host.tools),
  };
}

/**
 * @param {Host} host
 * @param {Scope} scope
 * @returns {Store}
 */
function createStore(host, scope) {
  return {
    get(key) {
      const bytes = host.get(scope, key);
      try {
        return bytes && JSON.parse(decoder.decode(bytes));
      } catch (cause) {
        if (!(cause instanceof SyntaxError)) throw cause;
        throw new TypeError(`the stored value \`${key}\` is not JSON: read it with getBytes`, { cause });
      }
    },
    set(key, value) {
      const json = JSON.stringify(value);
      if (json === undefined) throw new TypeError(`the value for \`${key}\` cannot be encoded as JSON`);
      host.set(scope, key, encoder.encode(json));
    },
    getBytes(key) {
      // The bindings have their own globals, so their arrays are not instances of the plugin's `Uint8Array`.
      const bytes = host.get(scope, key);
      return bytes && new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
    },
    setBytes(key, value) {
      if (!(value instanceof Uint8Array)) throw new TypeError(`the bytes for \`${key}\` must be a Uint8Array`);
      host.set(scope, key, value);
    },
    delete: (key) => host.delete(scope, key),
    keys: (prefix = "") => host.keys(scope, prefix),
  };
}

/** @returns {never} */
function throwNoContext() {
  throw new TypeError(
    "this tool uses its context: pass a context as the second argument, or call the tool through a TestHost from toolcrib/testing",
  );
}

/** The context of a tool that is called directly without one. Any use of it throws. */
export const NO_CONTEXT = createContext({
  current: throwNoContext,
  emit: throwNoContext,
  progress: throwNoContext,
  log: throwNoContext,
  get: throwNoContext,
  set: throwNoContext,
  delete: throwNoContext,
  keys: throwNoContext,
  tools: { names: throwNoContext, search: throwNoContext, describe: throwNoContext, call: throwNoContext },
});
