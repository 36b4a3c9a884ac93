// Installs the SDK's patches to the engine's globals. The bundle runs this before any of the plugin's code.

import { explainFailures } from "./fetch.js";
import { guardLoading } from "./loading.js";
import { withUnicodeProperties } from "./regexp.js";

// `toolchain/unicode.js` sets this at the start of a bundle that uses Unicode properties.
const ranges = Reflect.get(globalThis, "__toolcribUnicodeRanges");
if (ranges) globalThis.RegExp = withUnicodeProperties(RegExp, ranges);

globalThis.fetch = explainFailures(fetch);
guardLoading(globalThis);
