// The engine compiles each function and regular expression when it is first used. Using them here, during
// the build, puts the compiled code in the snapshot, so that no script pays for it.

import { compile, unwrap } from "./compile.js";
import { fromJson, toJson } from "./json.js";
import { format } from "./printing.js";

const SAMPLE = `\`\`\`js
import fs, { a as b } from "fs"; // A comment
/* Another */
const { c = 1.5, ...d } = await tools.e({ f: "g\\n", 'h': [1, ...i], [j]: null, k, l() {} }), [m] = new Map();
let n = \`o\${c}p\`, q = /r/g;
async function s(t, u = true) { for (const v of t) if (!v || v?.w >= 2) continue; else break; return typeof t; }
for (let x = 0; x < 1; x++) n += x ? -x % 2 : (x ?? 0) * 3;
while (c !== d && c in d) switch (c) { case 1: default: }
class Y extends Z { constructor() { super(); this.a = function () {}; } }
try { await Promise.all(i.map(async (a, b) => { throw a; }).filter(a => a)); } catch (error) { c; } finally {}
{ c, d }
\`\`\``;

const VALUE = { a: [1, -2.5, "b'", null, true, { c: 1n }], "d e": new Map([[1, new Set([new Date(0)])]]) };

// The engine compiles a regular expression once for Latin-1 text, and again for any other.
for (const text of ["", "…"]) {
  compile(unwrap(SAMPLE.replace("comment", text)));
  format("%s", text, VALUE, Array(30).fill(text), text.padEnd(200));
  fromJson(JSON.stringify(toJson([VALUE, text])));
}
