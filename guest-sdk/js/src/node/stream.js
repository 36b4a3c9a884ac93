// `node:stream`: Node's own code, from `readable-stream`, which leaves out the bridges to web streams.

import Stream from "polyfill:readable-stream/lib/stream.js";

const { Duplex, Readable, Writable, finished } = Stream;

/** @typedef {(error?: unknown) => void} Callback */

/** @type {(web: ReadableStream, options?: object) => unknown} */
Readable.fromWeb = (web, options) => {
  const reader = web.getReader();
  const stream = new Readable({
    ...options,
    read() {
      reader.read().then(
        ({ done, value }) => stream.push(done ? null : value),
        (error) => stream.destroy(error),
      );
    },
    /** @type {(error: unknown, callback: Callback) => void} */
    destroy(error, callback) {
      const done = () => callback(error);
      reader.cancel(error).then(done, done);
    },
  });
  return stream;
};

/** @param {import("node:stream").Readable} stream */
Readable.toWeb = (stream) => {
  const chunks = stream[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next();
      if (done) controller.close();
      else
        controller.enqueue(value instanceof Uint8Array && !stream.readableObjectMode ? new Uint8Array(value) : value);
    },
    cancel: () => void stream.destroy(),
  });
};

/** @type {(web: WritableStream, options?: object) => unknown} */
Writable.fromWeb = (web, options) => {
  const writer = web.getWriter();
  return new Writable({
    ...options,
    /** @type {(chunk: unknown, encoding: string, callback: Callback) => void} */
    write: (chunk, _encoding, callback) => void writer.write(chunk).then(() => callback(), callback),
    final: (/** @type {Callback} */ callback) => void writer.close().then(() => callback(), callback),
    /** @type {(error: unknown, callback: Callback) => void} */
    destroy(error, callback) {
      const done = () => callback(error);
      writer.abort(error).then(done, done);
    },
  });
};

/** @param {import("node:stream").Writable} stream */
Writable.toWeb = (stream) => {
  /** @type {(start: (callback: Callback) => void) => Promise<void>} */
  const promised = (start) => new Promise((resolve, reject) => start((error) => (error ? reject(error) : resolve())));
  return new WritableStream({
    start: (controller) => void finished(stream, (/** @type {unknown} */ error) => error && controller.error(error)),
    write: (chunk) => promised((callback) => stream.write(chunk, callback)),
    close: () => promised((callback) => stream.end(callback)),
    abort: (reason) => void stream.destroy(reason),
  });
};

/** @type {(pair: ReadableWritablePair, options?: object) => unknown} */
Duplex.fromWeb = ({ readable, writable }, options) =>
  Duplex.from({ readable: Readable.fromWeb(readable, options), writable: Writable.fromWeb(writable, options) });

/** @param {import("node:stream").Duplex} stream */
Duplex.toWeb = (stream) => ({ readable: Readable.toWeb(stream), writable: Writable.toWeb(stream) });

export default Stream;
