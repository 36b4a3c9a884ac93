// Fills the engine's gaps. The bundle runs this before any of the plugin's code.

import { explainFailures } from "./fetch.js";
import { guardLoading } from "./loading.js";
import { withUnicodeProperties } from "./regexp.js";

// The build declares this ahead of the bundle.
const ranges = Reflect.get(globalThis, "__toolcribUnicodeRanges");
if (ranges) globalThis.RegExp = withUnicodeProperties(RegExp, ranges);

globalThis.fetch = explainFailures(fetch);
guardLoading(globalThis);
