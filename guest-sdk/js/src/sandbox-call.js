// Sends a test's call to the built plugin, which `toolcrib test` serves in the real sandbox.
//
// Each call has a TCP connection of its own, and each message is one line of JSON, with bytes in Base64.
// While the tool runs, the command may ask the test to answer an HTTP request. Its last message is `done`.
//
// Node's modules come from `process.getBuiltinModule`, so that bundling `toolcrib/testing` adds none of them.

/* global Buffer, process */

import { collect } from "./collect.js";
import { mainFile } from "./main-file.js";
import { Output, ToolError, messageOf } from "./output.js";

/** @import { CallOptions, TestHost } from "../types/testing.js" */
/** @import { ToolRecord } from "./tool.js" */
/** @typedef {{ session: string | null, key: string, value: Uint8Array }} Entry A null session is the plugin's scope. */
/** @typedef {{ method: string, url: string, headers: [string, string][], body: string }} HttpRequest */
/**
 * @typedef {object} Result What `toolcrib call --json` prints.
 * @property {string} status
 * @property {{ message: string }} [error]
 * @property {string} [message]
 * @property {unknown} [data]
 * @property {string} [instruction]
 * @property {string} [audio_url]
 * @property {Record<string, unknown>[]} [events]
 * @property {{ mime_type: string, data: string, uri?: string, metadata?: object }[]} [attachments]
 */
/**
 * @typedef {object} Done
 * @property {Result} result
 * @property {unknown[]} events
 * @property {{ done: number, total: number | null, message: string | null }[]} progress
 * @property {TestHost["logs"]} [logs]
 * @property {(Omit<Entry, "value"> & { value: string })[]} state
 */

/** @type {Promise<ReturnType<typeof collect>> | undefined} */
let exportedTools;
/** @type {Promise<string> | undefined} */
let originalFetchSource;

/**
 * @param {string} address The command's, as `HOST:PORT/TOKEN`.
 * @param {{ record: ToolRecord, args: unknown, call: CallOptions, state: Entry[] }} request
 */
export async function callInSandbox(address, { record, args, call, state }) {
  const { id = "test", session = null, turn = 0, metadata = {} } = call;
  const url = new URL(`tcp://${address}`);
  const tool = await nameOf(record);
  const { done, httpError } = await converse(url, {
    token: address.slice(address.indexOf("/") + 1),
    tool,
    arguments: args,
    context: { id, session, turn, metadata },
    state: state.map((entry) => ({ ...entry, value: toBase64(entry.value) })),
    mock_http: await isFetchReplaced(),
  });
  return {
    result: resultOf(tool, done.result, httpError),
    events: done.events,
    progress: done.progress.map((step) => ({
      done: step.done,
      total: step.total ?? undefined,
      message: step.message ?? undefined,
    })),
    logs: done.logs ?? [],
    state: done.state.map((entry) => ({ ...entry, value: fromBase64(entry.value) })),
  };
}

/**
 * A tool is usually named by its export, which only the main file knows.
 * @param {ToolRecord} record
 */
async function nameOf(record) {
  if (record.options.name !== undefined) return record.options.name;
  const { dirname } = process.getBuiltinModule("node:path");
  const { pathToFileURL } = process.getBuiltinModule("node:url");
  const main = mainFile(dirname(process.env.npm_package_json ?? "package.json"));
  const tools = await (exportedTools ??= import(pathToFileURL(main).href).then(collect));
  // A test runner with a module system of its own has a second copy of each tool.
  const copies = tools.filter(({ options }) => options.description === record.options.description);
  const found = tools.find(({ run }) => run === record.run) ?? (copies.length === 1 ? copies[0] : undefined);
  if (!found) throw new TypeError(`this tool cannot run in the sandbox, because ${main} does not export it`);
  return found.definition.name;
}

/** A test may replace `fetch` before this module loads, so the original is taken from a new thread. */
async function isFetchReplaced() {
  const { Worker } = process.getBuiltinModule("node:worker_threads");
  const { once } = process.getBuiltinModule("node:events");
  const script = 'process.getBuiltinModule("node:worker_threads").parentPort.postMessage(String(fetch))';
  originalFetchSource ??= once(new Worker(script, { eval: true, execArgv: [], env: {} }), "message").then(String);
  return String(globalThis.fetch) !== (await originalFetchSource);
}

/**
 * Sends the call, and answers HTTP requests until it is done. `httpError` is the last thing that `fetch` threw.
 * @param {URL} url
 * @param {object} call
 * @returns {Promise<{ done: Done, httpError: unknown }>}
 */
async function converse(url, call) {
  const socket = process.getBuiltinModule("node:net").connect(Number(url.port), url.hostname);
  /** @param {object} message */
  const send = (message) => socket.write(`${JSON.stringify(message)}\n`);
  let httpError;
  let line = "";
  try {
    send(call);
    // The command waits for an answer to each message, so a chunk never holds parts of two.
    for await (const chunk of socket.setEncoding("utf8")) {
      line += chunk;
      if (!chunk.endsWith("\n")) continue;
      const { done, http } = JSON.parse(line);
      line = "";
      if (done) return { done, httpError };
      if (!http) break;
      try {
        send(await answer(http));
      } catch (error) {
        httpError = error;
        send({ error: messageOf(error) });
      }
    }
    throw new Error("`toolcrib test` did not finish the call; see its output");
  } finally {
    socket.destroy();
  }
}

/**
 * Asks the test's `fetch`, with arguments in the form in which tools most often write them.
 * @param {HttpRequest} request
 */
async function answer({ method, url, headers, body }) {
  const bytes = Buffer.from(body, "base64");
  const isText = process.getBuiltinModule("node:buffer").isUtf8(bytes);
  const response = await fetch(url, {
    method,
    headers: Object.fromEntries(new Headers(headers)),
    ...(bytes.length > 0 && { body: isText ? bytes.toString() : new Uint8Array(bytes) }),
  });
  if (typeof response?.arrayBuffer !== "function") {
    throw new TypeError("under `toolcrib test`, a mock of fetch must return a real Response");
  }
  return {
    status: response.status,
    // The body of a `Response` is already decoded.
    headers: [...response.headers].filter(([name]) => name !== "content-encoding" && name !== "content-length"),
    body: toBase64(new Uint8Array(await response.arrayBuffer())),
  };
}

/**
 * Returns what the same call returns or throws without a sandbox.
 * @param {string} tool
 * @param {Result} result
 * @param {unknown} cause
 */
function resultOf(tool, { status, error, message, data, instruction, audio_url, events, attachments }, cause) {
  const parts = {
    data,
    attachments: attachments?.map((file) => ({
      mimeType: file.mime_type,
      bytes: fromBase64(file.data),
      ...(file.uri !== undefined && { uri: file.uri }),
      ...file.metadata,
    })),
    instruction,
    clientEvent: events?.at(-1),
    audioUrl: audio_url,
  };
  if (!error) return new Output({ message, ...parts, status: status === "success" ? undefined : status });
  const reason = error.message.startsWith(`${tool}: `) ? error.message.slice(tool.length + 2) : error.message;
  return new ToolError(reason, { ...parts, ...(cause !== undefined && { cause }) });
}

/** @param {Uint8Array} bytes */
const toBase64 = (bytes) => Buffer.from(bytes).toString("base64");

/** @param {string} text */
const fromBase64 = (text) => new Uint8Array(Buffer.from(text, "base64"));
