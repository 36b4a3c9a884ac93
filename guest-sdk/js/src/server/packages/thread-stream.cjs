// Stands for the package `thread-stream`, on which pino sends its log to a transport in another thread.
// Here the log goes to standard error as it is, whatever the transport.

const { Writable } = require("node:stream");
const { stderr } = require("node:process");

// pino requires it, and so needs the class itself.
module.exports = class ThreadStream extends Writable {
  constructor() {
    super({ write: (chunk, encoding, callback) => stderr.write(chunk, encoding, callback) });
  }

  flush = (/** @type {(() => void) | undefined} */ callback) => callback?.();
  flushSync() {}
  ref() {}
  unref() {}
};
