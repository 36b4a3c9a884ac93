// A tool's second parameter, over a real host or a test's.

/** @import { Context, Store } from "../types/index.js" */
/** @import { Host, Level, Scope } from "./wit.js" */

const encoder = new TextEncoder();
const decoder = new TextDecoder();

/**
 * The context of one call. It asks the host nothing until it is read, so it can be made before the
 * snapshot, and a tool that ignores it pays nothing.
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
      if (json === undefined) throw new TypeError(`the value for \`${key}\` has no JSON form`);
      host.set(scope, key, encoder.encode(json));
    },
    getBytes: (key) => host.get(scope, key),
    setBytes(key, value) {
      if (!(value instanceof Uint8Array)) throw new TypeError(`the bytes for \`${key}\` must be a Uint8Array`);
      host.set(scope, key, value);
    },
    delete: (key) => host.delete(scope, key),
    keys: (prefix = "") => host.keys(scope, prefix),
  };
}

/** @returns {never} */
function missing() {
  throw new TypeError(
    "this tool uses its context: pass one on as the second argument, or call it through a TestHost from toolcrib/testing",
  );
}

/** For a direct call that passes no context. */
export const NO_CONTEXT = createContext({
  current: missing,
  emit: missing,
  progress: missing,
  log: missing,
  get: missing,
  set: missing,
  delete: missing,
  keys: missing,
});
