// `node:readline`, for input that is not a terminal.

import { EventEmitter, on } from "node:events";
import { StringDecoder } from "node:string_decoder";

/** @typedef {NodeJS.ReadableStream} Input */

class Interface extends EventEmitter {
  terminal = false;
  closed = false;
  #decoder = new StringDecoder();
  #line = "";

  /** @param {Input | { input: Input }} options */
  constructor(options) {
    super();
    this.input = ("input" in options ? options.input : options).on("data", this.#onData).on("end", this.#onEnd);
    this.input.on("error", (error) => this.emit("error", error)).resume();
  }

  /** @param {string | Buffer} chunk */
  #onData = (chunk) => {
    const lines = (this.#line + (typeof chunk === "string" ? chunk : this.#decoder.write(chunk))).split("\n");
    this.#line = lines.pop() ?? "";
    for (const line of lines) if (!this.closed) this.emit("line", line.replace(/\r$/, ""));
  };

  #onEnd = () => {
    if (this.#line !== "") this.#onData("\n");
    this.close();
  };

  close() {
    if (this.closed) return;
    this.closed = true;
    this.input.off("data", this.#onData).off("end", this.#onEnd).pause();
    this.emit("close");
  }

  pause = () => (this.input.pause(), this);
  resume = () => (this.input.resume(), this);

  [Symbol.asyncIterator]() {
    const events = on(this, "line", { close: ["close"] });
    return (async function* () {
      for await (const [line] of events) yield line;
    })();
  }
}

const promises = { Interface, createInterface: (/** @type {Input} */ options) => new Interface(options) };

export default { ...promises, promises };
