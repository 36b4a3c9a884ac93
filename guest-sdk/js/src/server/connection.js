// The client's end of a server's standard streams: JSON-RPC, one message on each line.

// @ts-expect-error Only a component has this module.
import { log, progress } from "toolcrib:plugin/context@0.1.0";

import { loading } from "../engine/loading.js";
import { refusals } from "./refusals.js";

/** @import { Answer } from "./types.js" */

/** The maximum number of characters of the server's other output that are kept, to explain a failure. */
const MAX_KEPT = 8192;

export const INTERNAL_ERROR = -32603;
const METHOD_NOT_FOUND = -32601;

/** @type {Record<string, string | undefined>} The others are errors. */
const LEVELS = { debug: "debug", info: "info", notice: "info", warning: "warn" };

/** The engine's own, which writes to the host's log. */
export const { error: print } = console;

export class Connection {
  /** The end of what the server wrote that was not a message. */
  stderr = "";
  /** Why the server has stopped. @type {string | undefined} */
  ending;
  /** Takes a line for the server. The server's copy of `process` sets it. @type {((line: string) => void) | undefined} */
  input;
  /** How many times a server has begun to read its input. */
  readers = 0;
  #line = "";
  #lastId = 0;
  /** Receives the answer to the last request. @type {((answer: Answer) => void) | undefined} */
  #waiting;

  /** Forgets the server that the build started. */
  reset() {
    this.stderr = this.#line = "";
    this.ending = this.#waiting = undefined;
  }

  /**
   * Only one request is open at a time.
   *
   * @param {string} method
   * @param {string} params JSON on one line.
   * @returns {Promise<Answer>}
   */
  request(method, params = "{}") {
    return new Promise((resolve) => {
      this.#waiting = resolve;
      if (this.ending) this.end(this.ending);
      else this.#send(`"id":${++this.#lastId},"method":"${method}","params":${params}`);
    });
  }

  /** @param {string} method */
  notify(method) {
    this.#send(`"method":"${method}"`);
  }

  /** Fails the open request, and any later one. @param {string} reason */
  end(reason) {
    this.ending ??= reason;
    this.#waiting?.({ error: { code: INTERNAL_ERROR, message: this.ending } });
  }

  /** @param {string} text */
  writeStdout(text) {
    if (this.ending) return;
    const lines = text.split("\n");
    lines[0] = this.#line + lines[0];
    this.#line = lines.pop() ?? "";
    lines.forEach((line) => this.#receive(line));
  }

  /** @param {string} text */
  writeStderr(text) {
    if (this.ending) return;
    this.stderr = (this.stderr + text).slice(-MAX_KEPT);
    if (!loading.isActive) print(text.replace(/\n$/, ""));
  }

  /** @param {string} members */
  #send(members) {
    try {
      this.input?.(`{"jsonrpc":"2.0",${members}}\n`);
    } catch (error) {
      // There it is reported as uncaught.
      queueMicrotask(() => {
        throw error;
      });
    }
  }

  /** @param {string} line */
  #receive(line) {
    const message = parse(line);
    if (message?.jsonrpc !== "2.0") return line.trim() && this.writeStderr(`${line}\n`);
    const { id, method, params, result, error } = message;
    if (typeof method === "string") {
      return id === undefined ? this.#onNotification(method, Object(params)) : this.#onRequest(id, method);
    }
    // A server that cannot read a request does not know its id.
    if (id !== this.#lastId && id !== null) return;
    const isValid = error ? typeof error.message === "string" : Object(result) === result;
    if (isValid) this.#waiting?.(error ? { error } : { result });
    else this.#waiting?.({ error: { code: INTERNAL_ERROR, message: "the server's answer has no result or error" } });
  }

  /** @type {(method: string, params: Record<string, unknown>) => void} */
  #onNotification(method, { progress: done, total, message, level, logger, data }) {
    if (loading.isActive) return;
    if (method === "notifications/progress" && typeof done === "number") {
      progress(done, typeof total === "number" ? total : undefined, typeof message === "string" ? message : undefined);
    } else if (method === "notifications/message") {
      const text = typeof data === "string" ? data : String(JSON.stringify(data));
      const known = typeof level === "string" && Object.hasOwn(LEVELS, level);
      log(known ? LEVELS[level] : "error", typeof logger === "string" ? `${logger}: ${text}` : text);
    }
  }

  /** @type {(id: unknown, method: string) => void} */
  #onRequest(id, method) {
    const [need] = /^(sampling|elicitation|roots)(?=\/)/.exec(method) ?? [];
    if (need) refusals.needs.add(need);
    const message = `${need ?? method} is not available to a server that runs as a plugin`;
    const answer = method === "ping" ? { result: {} } : { error: { code: METHOD_NOT_FOUND, message } };
    // The server is still writing its request.
    queueMicrotask(() => this.#send(JSON.stringify({ id, ...answer }).slice(1, -1)));
  }
}

/** @param {string} line */
function parse(line) {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

export const connection = new Connection();
