// An in-memory host for unit tests. `types/testing.d.ts` documents it.

import { collect } from "./collect.js";
import { createContext } from "./context.js";
import { fakeTools } from "./fake-tools.js";
import { ToolError, decode, encode } from "./output.js";
import { callInSandbox } from "./sandbox-call.js";
import { recordOf } from "./tool.js";

/** @import { CallOptions, Definition, FakeTools, TestHost as Declared } from "../types/testing.js" */
/** @import { ToolRecord } from "./tool.js" */
/** @import * as wit from "./wit.js" */
/** @typedef {Map<string, Uint8Array | undefined>} Values `undefined` marks a deleted key. */

export class TestHost {
  /** @type {Declared["events"]} */
  events = [];
  /** @type {Declared["progress"]} */
  progress = [];
  /** @type {Declared["logs"]} */
  logs = [];
  /** @type {Values} */
  #values = new Map();
  #call;
  #tools;

  /** @param {CallOptions & { tools?: FakeTools }} [options] */
  constructor(options) {
    const { tools, ...call } = options ?? {};
    this.#tools = tools;
    this.#call = { session: "test", ...call };
    this.state = createContext(this.#host(this.#call, this.#values)).state;
  }

  /**
   * @param {unknown} tool
   * @param {unknown} [args]
   * @param {CallOptions} [call]
   */
  async call(tool, args = {}, call = {}) {
    const record = recordOf(tool);
    if (!record) throw new TypeError("TestHost.call takes a function that tool() returned");
    const address = globalThis.process?.env.TOOLCRIB_TEST_HOST;
    // The sandbox cannot reach a fake tool.
    if (address && !this.#tools) return this.#callInSandbox(address, record, JSON.parse(JSON.stringify(args)), call);
    /** @type {Values} */
    const writes = new Map();
    const context = createContext(this.#host({ ...this.#call, ...call }, writes));
    const result = await record.run(JSON.parse(JSON.stringify(args)), context);
    const output = decode(encode(result, record.options.output !== undefined));
    for (const [key, value] of writes) this.#values.set(key, value);
    return output;
  }

  /**
   * @param {string} address
   * @param {ToolRecord} record
   * @param {unknown} args
   * @param {CallOptions} call
   */
  async #callInSandbox(address, record, args, call) {
    const before = new Map(this.#values);
    const state = Array.from(before).flatMap(([slot, value]) => (value ? [{ ...parseSlot(slot), value }] : []));
    const done = await callInSandbox(address, { record, args, call: { ...this.#call, ...call }, state });
    this.events.push(...done.events);
    this.progress.push(...done.progress);
    this.logs.push(...done.logs);
    // Only the changes are applied, so that calls that overlap keep each other's writes.
    const after = new Map(done.state.map(({ session, key, value }) => [slotOf(session, key), value]));
    for (const slot of new Set([...before.keys(), ...after.keys()])) {
      if (before.get(slot)?.join() !== after.get(slot)?.join()) this.#values.set(slot, after.get(slot));
    }
    if (done.result instanceof ToolError) throw done.result;
    return done.result;
  }

  /**
   * @param {CallOptions} call
   * @param {Values} writes
   * @returns {wit.Host}
   */
  #host({ id = "test", session, turn = 0, metadata = {} }, writes) {
    /** @param {wit.Scope} scope */
    const scopePrefix = (scope) => {
      if (scope === "session" && session === undefined) throw new Error("this call has no session");
      return slotOf(scope === "session" ? (session ?? null) : null, "");
    };
    /** @param {string} key */
    const read = (key) => (writes.has(key) ? writes : this.#values).get(key);
    /** @type {wit.Host} */
    const host = {
      tools: fakeTools(this.#tools ?? {}, () => createContext(host)),
      current: () => ({ id, session, turn, metadata: JSON.stringify(metadata) }),
      emit: (event) => void this.events.push(JSON.parse(event)),
      progress: (done, total, message) => void this.progress.push({ done, total, message }),
      log: (level, message) => void this.logs.push({ level, message }),
      get: (scope, key) => read(scopePrefix(scope) + key)?.slice(),
      set: (scope, key, value) => void writes.set(scopePrefix(scope) + key, new Uint8Array(value)),
      delete: (scope, key) => void writes.set(scopePrefix(scope) + key, undefined),
      keys: (scope, prefix) => {
        const start = scopePrefix(scope);
        return Array.from(new Set([...this.#values.keys(), ...writes.keys()]))
          .filter((key) => key.startsWith(start + prefix) && read(key))
          .map((key) => key.slice(start.length))
          .sort();
      },
    };
    return host;
  }
}

/**
 * @param {object} exports
 * @returns {Definition[]}
 */
export function definitions(exports) {
  return JSON.parse(JSON.stringify(collect(exports).map((tool) => tool.definition)));
}

/**
 * All scopes share one map, so each key follows a line that identifies its scope.
 * @param {string | null} session Null for the plugin's scope.
 * @param {string} key
 */
function slotOf(session, key) {
  return `${JSON.stringify(session)}\n${key}`;
}

/** @param {string} slot */
function parseSlot(slot) {
  const end = slot.indexOf("\n");
  return { session: JSON.parse(slot.slice(0, end)), key: slot.slice(end + 1) };
}
