// Installs the SDK's patches to the engine's globals. The bundle runs this before any of the plugin's code.

import { mendWebGlobals } from "../web/globals.js";
import { explainFailures } from "./fetch.js";
import { withUnicodeProperties } from "./regexp.js";
import { mapStacks } from "./stack.js";
import { queueTimers } from "./timer-queue.js";
import { mendText } from "./text.js";

// `toolchain/unicode.js` sets this at the start of a bundle that uses Unicode properties.
const ranges = Reflect.get(globalThis, "__toolcribUnicodeRanges");
if (ranges) globalThis.RegExp = withUnicodeProperties(RegExp, ranges);

mendText();
mendWebGlobals(globalThis);
globalThis.fetch = explainFailures(fetch);
mapStacks(globalThis);
queueTimers(globalThis);
