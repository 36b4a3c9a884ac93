// `console` and `node:console`, which write to a server's standard streams as Node's do.

import process from "../../node/process.js";
import util from "../../node/util.js";

/** @typedef {{ write(text: string): unknown }} Stream */

const IGNORED = ["clear", "count", "countReset", "groupEnd", "profile", "profileEnd", "time", "timeEnd", "timeLog"];

class Console {
  /** @param {Stream | { stdout: Stream, stderr?: Stream }} streams @param {Stream} [errors] */
  constructor(streams, errors) {
    const both = "write" in streams ? { stdout: streams, stderr: errors } : streams;
    /** @type {(name: "stdout" | "stderr") => (...args: unknown[]) => void} */
    const printer =
      (name) =>
      (...args) =>
        void (both[name] ?? both.stdout).write(`${util.format(...args)}\n`);
    const [log, error] = [printer("stdout"), printer("stderr")];
    Object.assign(this, Object.fromEntries(IGNORED.map((name) => [name, () => undefined])), {
      ...{ log, info: log, debug: log, dir: log, table: log, group: log, groupCollapsed: log },
      ...{ error, warn: error, trace: error },
      /** @type {(holds: unknown, ...args: unknown[]) => void} */
      assert: (holds, ...args) => void (holds || error("Assertion failed", ...args)),
    });
  }
}

// The formatter loads on first use, which should not be in each call that logs an object.
util.format({});

export default Object.assign(new Console(process), { Console });
