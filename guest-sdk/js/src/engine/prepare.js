// Installs the SDK's patches to the engine's globals. The bundle runs this before any of the plugin's code.

// @ts-expect-error Only a component has this module.
import { log } from "toolcrib:plugin/context@0.1.0";

import { reportTimerErrors } from "../report.js";
import { mendWebGlobals } from "../web/globals.js";
import { explainFailures } from "./fetch.js";
import { guardLoading } from "./loading.js";
import { withUnicodeProperties } from "./regexp.js";
import { mapStacks } from "./stack.js";

// `toolchain/unicode.js` sets this at the start of a bundle that uses Unicode properties.
const ranges = Reflect.get(globalThis, "__toolcribUnicodeRanges");
if (ranges) globalThis.RegExp = withUnicodeProperties(RegExp, ranges);

mendWebGlobals(globalThis);
globalThis.fetch = explainFailures(fetch);
mapStacks(globalThis);
reportTimerErrors(globalThis, (text) => log("warn", text));
guardLoading(globalThis);
