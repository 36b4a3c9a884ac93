// Parses a script. It is neither a module nor a function's body, and may use what each of them allows.

import { Parser, tokTypes } from "acorn";

/** @import { Options, Program } from "acorn" */
/** @typedef {{ start: number, end: number }} Span */
/**
 * @typedef {object} Parsed The lists spare a walk of the tree, which would cost as much again as parsing.
 * @property {Program} program
 * @property {number[]} dynamicImports Where each `import(` starts.
 * @property {import("acorn").ThrowStatement[]} throws
 * @property {(Span & { pattern: string, flags: string })[]} regexps
 */

/** @type {Options} */
const OPTIONS = {
  ecmaVersion: "latest",
  allowAwaitOutsideFunction: true,
  allowImportExportEverywhere: true,
  allowReturnOutsideFunction: true,
  checkPrivateFields: false,
};

/** Acorn's plugins override these methods, but its types leave them out. @type {any} */
const Extensible = Parser;

class ScriptParser extends Extensible {
  /** @type {Omit<Parsed, "program">} */
  found = { dynamicImports: [], throws: [], regexps: [] };

  /** @param {string} source @param {number} [start] */
  constructor(source, start) {
    super(OPTIONS, source, start);
  }

  /** @param {unknown} context @param {boolean} isTopLevel @param {unknown} exports */
  parseStatement(context, isTopLevel, exports) {
    const isObject = this.type === tokTypes.braceL && !context && isResult(this.input, this.start, isTopLevel);
    if (!isObject) return super.parseStatement(context, isTopLevel, exports);
    return this.parseExpressionStatement(this.startNode(), this.parseExpression());
  }

  /** @param {Span} node */
  parseDynamicImport(node) {
    this.found.dynamicImports.push(node.start);
    return super.parseDynamicImport(node);
  }

  /** @param {import("acorn").ThrowStatement} node */
  parseThrowStatement(node) {
    this.found.throws.push(node);
    return super.parseThrowStatement(node);
  }

  readRegexp() {
    super.readRegexp();
    this.found.regexps.push({ ...this.value, start: this.start, end: this.end });
  }

  /** The engine checks each pattern again, and far faster. */
  validateRegExpPattern() {}
}

/**
 * Whether the brace at `start` opens an object that ends the script or its block. JavaScript would see a block.
 *
 * @param {string} source
 * @param {number} start
 * @param {boolean} isTopLevel
 */
function isResult(source, start, isTopLevel) {
  const parser = new ScriptParser(source, start);
  try {
    parser.nextToken();
    parser.parseExpression();
    parser.eat(tokTypes.semi);
    return parser.type === (isTopLevel ? tokTypes.eof : tokTypes.braceR);
  } catch {
    return false;
  }
}

/**
 * @param {string} source
 * @returns {Parsed}
 * @throws {SyntaxError} With the position in `loc`.
 */
export function parse(source) {
  const parser = new ScriptParser(source);
  return { program: parser.parse(), ...parser.found };
}
