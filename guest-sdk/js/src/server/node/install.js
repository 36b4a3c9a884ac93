// Gives one copy of a server Node's globals, with a `process` whose standard streams lead to the client.

import { Readable, Writable } from "node:stream";

import "../../node/globals/install.js";
import process from "../../node/process.js";
import { NO_PROCESSES, refusing } from "../../node/unsupported.js";
import console from "./console.js";
import { server } from "./link.js";

const { connection } = server;

const stdin = Object.assign(new Readable({ read() {} }), { fd: 0, ref: () => stdin, unref: () => stdin });
stdin.on("newListener", (name) => {
  if (name !== "data" && name !== "readable") return;
  connection.readers++;
  if (__toolcrib.loading.isActive) __toolcrib.loading.trace.markModule();
});

/** @param {string} line */
export const input = (line) => void stdin.push(line);

/** @type {(fd: number, receive: (text: string) => void) => Writable} */
function output(fd, receive) {
  const decoder = new TextDecoder();
  const stream = new Writable({
    write(chunk, _encoding, callback) {
      receive(decoder.decode(chunk, { stream: true }));
      callback();
    },
  });
  /** @type {(chunk: unknown, ...rest: unknown[]) => boolean} Nothing is ever queued, so plain text can skip the stream. */
  const write = (chunk, ...rest) =>
    typeof chunk === "string" && rest.length === 0
      ? (receive(chunk), true)
      : Reflect.apply(Writable.prototype.write, stream, [chunk, ...rest]);
  return Object.assign(stream, { fd, write });
}

/** Nothing can stop the server's code, but the client ignores it from here on. @param {unknown} [code] */
function exit(code = Reflect.get(process, "exitCode") ?? 0) {
  connection.end(`it exited with code ${code}`);
  throw new Error(`process.exit(${code})`);
}

const memoryUsage = () => ({ rss: 0, heapTotal: 0, heapUsed: 0, external: 0, arrayBuffers: 0 });

Object.assign(process, {
  stdin,
  stdout: output(1, (text) => connection.writeStdout(text)),
  stderr: output(2, (text) => connection.writeStderr(text)),
  argv: [...server.argv],
  argv0: "node",
  execPath: server.argv[0],
  title: "node",
  ppid: 0,
  config: { variables: {} },
  exit,
  kill: refusing("process.kill", NO_PROCESSES),
  dlopen: (/** @type {unknown} */ _module, /** @type {string} */ path) => server.loadAddOn(path),
  getBuiltinModule: (/** @type {string} */ name) => __toolcrib.modules().builtins[name.replace(/^node:/, "")]?.(),
  // Servers log these, and the sandbox does not tell them.
  memoryUsage: Object.assign(memoryUsage, { rss: () => 0 }),
  cpuUsage: () => ({ user: 0, system: 0 }),
  setSourceMapsEnabled: () => undefined,
});
Object.assign(globalThis, { console, global: globalThis });
