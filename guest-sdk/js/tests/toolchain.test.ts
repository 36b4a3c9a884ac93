// Bundles real projects and runs the bundles in Node. The host's tests cover the components.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test, type TestContext } from "node:test";
import { runInNewContext } from "node:vm";

import { bundle } from "../toolchain/bundle.js";
import { explainStartFailure } from "../toolchain/explain.js";

const tools = process.env.TOOLS ?? assert.fail("run this through scripts/check-js, which sets TOOLS");

async function build(t: TestContext, files: Record<string, string>) {
  const project = mkdtempSync(join(tmpdir(), "toolcrib é "));
  t.after(() => rmSync(project, { recursive: true }));
  for (const [name, text] of Object.entries({ "package.json": "{}", ...files })) {
    mkdirSync(dirname(join(project, name)), { recursive: true });
    writeFileSync(join(project, name), text);
  }
  const out = join(project, ".toolcrib/bundle/plugin.js");
  await bundle(tools, project, out);
  return { code: readFileSync(out, "utf8"), map: JSON.parse(readFileSync(`${out}.map`, "utf8")) };
}

/** Loads a bundle in a process of its own, with a host that only has variables, and calls its tool. */
function call(code: string, variables = {}) {
  const host = `{ getEnvironment: () => ${JSON.stringify(Object.entries(variables))}, log() {} }`;
  const input = `${code.replace(/^import (?:\* as (\w+) from )?".*";$/gm, (_, name) => (name ? `const ${name} = ${host};` : ""))}
    console.log((await toolset.execute("it", "{}")).val.data);`;
  return JSON.parse(execFileSync(process.execPath, ["--input-type=module"], { input, encoding: "utf8" }));
}

const returning = (expression: string, before = "") =>
  `import { tool } from "toolcrib";\n${before}\nexport const it = tool({ description: "A tool." }, () => ${expression});`;

test("TypeScript and a CommonJS package are bundled, with no SDK installed", async (t) => {
  const { code } = await build(t, {
    "src/index.ts": returning("double(21 as number)", 'import double from "double";'),
    "node_modules/double/index.js": "module.exports = (n) => process.env.NODE_ENV === 'production' && n * 2;",
  });
  assert.equal(call(code), 42);
});

test("the main file is the one that package.json names", async (t) => {
  const files = { "package.json": '{"main":"b.js"}', "index.js": returning("1"), "b.js": returning("2") };
  assert.equal(call((await build(t, files)).code), 2);
  await assert.rejects(build(t, {}), /there is no main file/);
});

test("a failure is esbuild's own message, with advice that fits a plugin", async (t) => {
  await assert.rejects(build(t, { "index.js": "let a = ;" }), /Unexpected ";"\s+index\.js:1:8/);
  await assert.rejects(build(t, { "index.js": 'import "./a.node";', "a.node": "" }), /a\.node[^]*native addon/);
  await assert.rejects(build(t, { "index.js": 'import "absent";' }), /"absent"[^]*in package\.json/);
});

test("Math.random is fixed while loading, and a saved reference to it is random in a call", async (t) => {
  const { code } = await build(t, {
    "index.js": returning("[early, random()]", "const { random } = Math, early = random();"),
  });
  const [first, second] = [call(code), call(code)];
  assert.equal(first[0], second[0]);
  assert.notEqual(first[1], second[1]);
});

test("a secure random value that is drawn while loading is drawn again in each call", async (t) => {
  const { code } = await build(t, { "index.js": returning("[id]", "const id = crypto.randomUUID();") });
  assert.notDeepEqual(call(code), call(code));
});

test("process.env has the call's variables, also at the top level", async (t) => {
  const source = returning("[early, { ...process.env }]", "const early = process.env.LANG;");
  const { code } = await build(t, { "index.js": source });
  assert.deepEqual(call(code), [null, {}]);
  assert.deepEqual(call(code, { LANG: "en" }), ["en", { LANG: "en" }]);
});

test("a bundle has Buffer and the files' interface only if it uses them", async (t) => {
  const parts = async (source: string) => {
    const { code } = await build(t, { "index.js": source, "node_modules/bytes/index.js": "exports.of = Buffer.of;" });
    return [code.includes("node_modules/buffer/"), code.includes('"wasi:filesystem')];
  };
  assert.deepEqual(await parts(returning("new ArrayBuffer(1)")), [false, false]);
  assert.deepEqual(await parts(returning("of(1)", 'import { of } from "bytes";')), [true, false]);
  assert.deepEqual(await parts(returning('readFile("/a")', 'import { readFile } from "node:fs/promises";')), [
    true,
    true,
  ]);
});

test("a package's browser build is used unless it needs a page", async (t) => {
  const chosen = async (browserCode: string) => {
    const { code } = await build(t, {
      "index.js": returning("[kind]", 'import { kind } from "markup";'),
      "node_modules/markup/package.json": '{"browser":"browser.js"}',
      "node_modules/markup/index.js": 'exports.kind = "node";',
      "node_modules/markup/browser.js": `exports.kind = "browser"; ${browserCode}`,
    });
    return call(code);
  };
  assert.deepEqual(await chosen(""), ["browser"]);
  assert.deepEqual(await chosen("exports.parser = () => new DOMParser();"), ["node"]);
});

test("a bundle has the files that a module names, unless they are hidden, too large or another package's", async (t) => {
  const named = (path: string) => `readFile(new URL("${path}", import.meta.url))`;
  const imports = 'import { readFile } from "node:fs/promises";';
  const { code } = await build(t, {
    "index.js": returning(
      `[${["./data/", "./.env", "./large"].map(named)}, pry, join(dirname(import.meta.filename), "b")]`,
      `${imports} import pry from "pry";`,
    ),
    "node_modules/pry/index.js": `${imports} export default () => ${named("../../unnamed")};`,
    ...{ "data/a": "a", b: "b", "data/.hidden": "b", ".env": "c", unnamed: "d", large: "e".repeat((16 << 20) + 1) },
  });
  const table = JSON.parse(/^globalThis.__toolcribFiles = (.*);$/m.exec(code)?.[1] ?? "");
  assert.deepEqual(table, { "/data": ["a"], "/data/a": "YQ", "/b": "Yg" });
});

test("classes of the same name keep it", async (t) => {
  const { code } = await build(t, {
    "index.js": returning("[Other.name, Failure.name]", 'import { Failure as Other } from "./b.js"; class Failure {}'),
    "b.js": "export class Failure { static kind = Failure; }",
  });
  assert.deepEqual(call(code), ["Failure", "Failure"]);
});

test("patterns with Unicode properties are compiled without them, and match the same text as in Node", async (t) => {
  const text = "Ünï 𝒳😀, 漢字 [a-b] \\p{L} ٣!";
  const patterns = String.raw`[/\p{L}+/gu, /[^\p{L}\s]/gu, /[\P{Lu}]+/gu, /[\]\p{Nd}-]/gu, /\\p\{L\}/gu, /\p{L}/g,
    /[\p{L}--[a-z]]/gv, new RegExp("\\p{Script=Han}", "gu"), RegExp(new RegExp(/\p{Lu}/u.source + ".", "u"), "gu")]`;
  const results = `${patterns}.map((p) => [p.source, ${JSON.stringify(text)}.match(p), ${JSON.stringify(text)}.split(p)])`;
  const compiled = `${patterns}.map((p) => Reflect.get(RegExp.prototype, "source", p).includes("\\\\u{"))`;

  const [answers, expanded] = call((await build(t, { "index.js": returning(`[${results}, ${compiled}]`) })).code);
  assert.equal(JSON.stringify(answers), JSON.stringify(runInNewContext(results)));
  assert.deepEqual(expanded, [true, true, true, true, false, false, true, true, true]);
});

test("an exception during the build is traced to the author's file", async (t) => {
  const { code, map } = await build(t, { "index.js": returning("1", "new WebAssembly.Memory({});") });
  const location = `.toolcrib/bundle/plugin.js:${code.split("\n").findIndex((line) => line.includes("WebAssembly.Memory")) + 1}:1`;
  const report = `Failed to initialize component:\n${location} ReferenceError: WebAssembly is not defined\nAdditionally, more\nStack:\n  @${location}\n`;
  assert.equal(
    explainStartFailure(report, map),
    "the plugin does not load: ReferenceError: WebAssembly is not defined\n  at index.js:2:1",
  );
  assert.match(explainStartFailure("the engine stopped: trap", map), /trap\n {2}help/);
  assert.match(explainStartFailure(`${location} Error: one\n${location} two\nStack:`, map), /Error: one\ntwo$/);
  assert.equal(explainStartFailure("no space left", map), "no space left");
});

test("the checks use the versions that builds use", () => {
  const pins = (folder: string) =>
    JSON.parse(readFileSync(new URL(`${folder}/package.json`, import.meta.url), "utf8")).dependencies;
  const { esbuild, acorn, buffer, "@jridgewell/sourcemap-codec": codec } = pins("../toolchain");
  const used = {
    "@jridgewell/sourcemap-codec": codec,
    esbuild,
    acorn,
    buffer,
    entities: pins("../../../plugins/markdown").entities,
    marked: pins("../../../plugins/markdown").marked,
    zod: pins("../../../tests/fixtures/conformance/js").zod,
  };
  assert.deepEqual({ ...pins("."), ...used }, pins("."));
  assert.equal(pins("../../../plugins/javascript").acorn, acorn);
});
