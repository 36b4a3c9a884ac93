// Makes a script into an async function that returns its last expression. No edit moves a line.

import { getLineInfo } from "acorn";

import { parse } from "./parse.js";

/** @import { AnyNode, ImportDeclaration } from "acorn" */
/** @typedef {[start: number, end: number, text: string]} Edit */
/**
 * @typedef {object} Runtime What the edited script knows as `__script`.
 * @property {(name: string, wanted?: string[]) => unknown} import
 * @property {(name: string) => Promise<unknown>} importLater
 * @property {(value: unknown) => void} watch Gets the value of each call that is a top-level statement.
 * @property {unknown} [exported] The default export.
 * @property {number} [thrownAt] The line of the last `throw`, for a value that has no stack.
 */

/** The script's file name in stack traces. */
export const FILE = "toolcrib-script";

const FENCED = /^(\s*)(`{3,}|~{3,})[\w ]*(\r?\n[^]*?)\2\s*$/;
const NOT_A_LINE_END = /[^\n\r\u2028\u2029]+/g;

/**
 * Removes what a model may put around its code.
 * @param {string} code
 */
export function unwrap(code) {
  const first = code.trimStart()[0];
  const source = first === "`" || first === "~" ? code.replace(FENCED, "$1$3") : code;
  return source.trimStart().startsWith("#!") ? source.replace("#!", "//") : source;
}

/**
 * @param {string} source
 * @returns {(runtime: Runtime) => Promise<unknown>}
 * @throws {SyntaxError}
 */
export function compile(source) {
  const { program, dynamicImports, throws, regexps } = parse(source);
  /** @type {Edit[]} */
  const edits = [];
  let last;
  for (const statement of program.body) {
    if (statement.type === "ImportDeclaration") edits.push([statement.start, statement.end, importOf(statement)]);
    else if (statement.type === "ExportNamedDeclaration") {
      edits.push([statement.start, statement.declaration?.start ?? statement.end, ";"]);
    } else if (statement.type === "ExportDefaultDeclaration") {
      const isNamed = "id" in statement.declaration && statement.declaration.id;
      const keywords = /^export\s+default/.exec(source.slice(statement.start))?.[0] ?? "";
      edits.push([statement.start, statement.start + keywords.length, isNamed ? ";" : ";__script.exported = "]);
    }
    // Functions are hoisted, so they may follow the expression that uses them.
    if (statement.type !== "EmptyStatement" && statement.type !== "FunctionDeclaration") last = statement;
  }
  if (last?.type === "ExportDefaultDeclaration") edits.push([last.end, last.end, ";return __script.exported;"]);
  const results = resultsOf(last);
  for (const { start } of results) edits.push([start, start, "return "]);
  for (const statement of program.body) {
    // The engine does not report a rejection that nothing handles, so the failure of `main();` would go unseen.
    const call = statement.type === "ExpressionStatement" && !results.includes(statement) && statement.expression;
    if (call && call.type === "CallExpression")
      edits.push([call.start, call.start, "__script.watch("], [call.end, call.end, ")"]);
  }
  for (const start of dynamicImports) edits.push([start, start + "import".length, "__script.importLater"]);
  for (const { start, argument } of throws) {
    if (argument.type === "NewExpression") continue;
    edits.push([start, start + "throw".length, `throw __script.thrownAt = ${getLineInfo(source, start).line},`]);
  }
  for (const { start, end, pattern, flags } of regexps) {
    // The engine lacks Unicode properties, which the SDK's `RegExp` adds.
    if (/\\p\{/i.test(pattern)) edits.push([start, end, ` RegExp(${JSON.stringify(pattern)}, "${flags}")`]);
  }
  return (0, eval)(`(async function (__script) {${apply(source, edits)}\n})\n//# sourceURL=${FILE}`);
}

/**
 * Returns the statements whose value is the script's, if `node` is its last statement.
 *
 * @param {AnyNode | null | undefined} node
 * @returns {AnyNode[]}
 */
function resultsOf(node) {
  switch (node?.type) {
    case "ExpressionStatement":
      return isForEffect(node.expression) ? [] : [node];
    case "BlockStatement":
      return resultsOf(node.body.at(-1));
    case "IfStatement":
      return [...resultsOf(node.consequent), ...resultsOf(node.alternate)];
    case "TryStatement":
      return [...resultsOf(node.block), ...resultsOf(node.handler?.body)];
    default:
      return [];
  }
}

/**
 * `saved.rows = rows` is written to keep the rows out of the result, and a timer's id is of no use.
 * @param {AnyNode} node
 */
function isForEffect(node) {
  if (node.type !== "CallExpression") return node.type === "AssignmentExpression";
  return node.callee.type === "Identifier" && ["setTimeout", "setInterval", "setImmediate"].includes(node.callee.name);
}

/** @param {ImportDeclaration} node */
function importOf({ source, specifiers }) {
  const module = JSON.stringify(source.value);
  const bindings = specifiers.map((specifier) => {
    const { name } = specifier.local;
    if (specifier.type === "ImportNamespaceSpecifier") return `const ${name} = __script.import(${module});`;
    const imported = specifier.type === "ImportSpecifier" ? specifier.imported : { name: "default" };
    const key = JSON.stringify("name" in imported ? imported.name : imported.value);
    return `const ${name} = __script.import(${module}, [${key}])[${key}];`;
  });
  return bindings.join("") || `__script.import(${module});`;
}

/**
 * @param {string} source
 * @param {Edit[]} edits
 */
function apply(source, edits) {
  let edited = "";
  let copied = 0;
  for (const [start, end, text] of edits.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    const lineEnds = end > start ? source.slice(start, end).replace(NOT_A_LINE_END, "") : "";
    edited += source.slice(copied, start) + text + lineEnds;
    copied = end;
  }
  return edited + source.slice(copied);
}
