// Defines Node's globals. With browser builds, the others are bundled only where code names them.

import process from "../process.js";

Object.assign(globalThis, { process });
if (__toolcribIsForNode) Object.assign(globalThis, require("./buffer.js"), require("./immediate.js"));
