// Defines Node's globals. The bundler leaves out a branch whose condition is false.

import process from "../process.js";
import { refusing } from "../unsupported.js";

Object.assign(globalThis, { process });
if (__toolcribHasNodeGlobals) {
  const { clearImmediate, setImmediate } = require("../timers.js").default;
  Object.assign(globalThis, { Buffer: require("../buffer.js").default.Buffer, clearImmediate, setImmediate });
}
// Packages for Node refer to this class as they load, for `instanceof`.
if (__toolcribIsForNode) Object.assign(globalThis, { MessagePort: refusing("MessagePort", "a plugin has no threads") });
