// `node:diagnostics_channel`. The polyfill throws where a library traces a function. Here the function runs,
// and no subscriber is told.

import channels from "polyfill:unenv/node/diagnostics_channel";

/** @type {(run: Function, context: unknown, self: unknown, ...args: unknown[]) => unknown} */
const untraced = (run, _context, self, ...args) => run.apply(self, args);

export default {
  ...channels,
  /** @param {unknown} name */
  tracingChannel: (name) =>
    Object.assign(channels.tracingChannel(name), {
      traceSync: untraced,
      tracePromise: untraced,
      /** @type {(run: Function, position: unknown, context: unknown, self: unknown, ...args: unknown[]) => unknown} */
      traceCallback: (run, _position, _context, self, ...args) => run.apply(self, args),
    }),
};
