// Finds where a server's tools keep state in memory: a variable or field that outlives a call, and that
// a tool adds to or counts in. Functions are matched by name, which is rough, and enough for a warning.

/** @typedef {Record<string, any>} Node A node of acorn's syntax tree. */
/** @typedef {{ node: Node, path: string, parent?: Scope, declared: Set<string>, mentions: Set<string> }} Scope */
/** @typedef {{ name: string, isField: boolean, scope: Scope }} Change */

const REGISTERS_TOOL = /^(tool|registerTool|addTool)$/;
const ADDS = /^(push|unshift|set|add|splice)$/;
/** Losing these only makes a call slower. */
const HARMLESS = /cache|memo(?!r)|pool|pending|inflight|listener|logger|timer|limit/i;

/** @type {(node: Node | undefined) => string | undefined} */
const nameOf = (node) => node?.name ?? node?.property?.name ?? (node?.type === "Literal" ? node.value : undefined);
/** @param {Node} node */
const isFunction = (node) => /Function/.test(node.type);
/** @type {(node: Node) => Node[]} */
const childrenOf = (node) =>
  Object.values(node).flatMap((value) => [value].flat().filter((child) => typeof child?.type === "string"));
/** @type {(pattern: Node) => string[]} */
const namesIn = (pattern) => (pattern.type === "Identifier" ? [pattern.name] : childrenOf(pattern).flatMap(namesIn));

/**
 * Returns descriptions such as "`notes` (index.js)".
 *
 * @param {{ path: string, code: string }[]} sources
 * @param {typeof import("acorn")} acorn
 */
export function findState(sources, acorn) {
  const index = new Index();
  for (const { path, code } of sources) {
    try {
      const node = acorn.parse(code, { ecmaVersion: "latest", sourceType: "module", allowReturnOutsideFunction: true });
      index.visit(node, { node, path, declared: new Set(), mentions: new Set() });
    } catch {
      // A script that is not strict, or is nested too deeply, is not searched.
    }
  }
  const inCall = index.reachedByTools();
  const found = index.changes.filter(({ name, isField, scope }) => {
    if (!inCall.has(scope) || HARMLESS.test(name)) return false;
    if (isField) return index.isLongLived(scope, inCall);
    let owner = /** @type {Scope | undefined} */ (scope);
    while (owner && !owner.declared.has(name)) owner = owner.parent;
    return owner !== undefined && !inCall.has(owner);
  });
  return [...new Set(found.map(({ name, isField, scope }) => `\`${isField ? "this." : ""}${name}\` (${scope.path})`))];
}

class Index {
  /** @type {Scope[]} */
  scopes = [];
  /** @type {Change[]} */
  changes = [];
  /** @type {Map<string | undefined, Scope[]>} */
  #byName = new Map();
  /** The functions that are passed as tools, or their names. @type {Set<Node | string | undefined>} */
  #handlers = new Set();
  /** The class of each method. @type {Map<Node, string | undefined>} */
  #classes = new Map();
  /** @type {{ name: string | undefined, scope: Scope }[]} */
  #constructions = [];

  /** @type {(node: Node, scope: Scope, parent?: Node) => void} */
  visit(node, scope, parent) {
    if (isFunction(node)) {
      const declared = new Set(node.params.flatMap(namesIn));
      scope = { node, path: scope.path, parent: scope, declared, mentions: new Set() };
      const name = nameOf(node.id ?? parent?.id ?? parent?.key ?? parent?.left);
      this.scopes.push(scope);
      this.#byName.set(name, [...(this.#byName.get(name) ?? []), scope]);
    }
    if (node.type === "VariableDeclarator") namesIn(node.id).forEach((name) => scope.declared.add(name));
    if (node.type === "ImportDeclaration") namesIn(node).forEach((name) => scope.declared.add(name));
    if (node.type === "NewExpression") this.#constructions.push({ name: nameOf(node.callee), scope });
    if (/^Class[DE]/.test(node.type)) {
      for (const { value } of node.body.body) this.#classes.set(value, nameOf(node.id ?? parent?.id));
    }
    if (node.type === "CallExpression") this.#visitCall(node, scope);
    const isCount = node.type === "UpdateExpression" || node.operator === "+=" || node.operator === "-=";
    if (isCount) this.#change(node.argument ?? node.left, scope);
    else if (node.type === "AssignmentExpression" && node.left.computed) this.#change(node.left.object, scope);
    childrenOf(node).forEach((child) => this.visit(child, scope, node));
  }

  /** @type {(call: Node, scope: Scope) => void} */
  #visitCall({ callee, arguments: args }, scope) {
    const name = nameOf(callee) ?? "";
    scope.mentions.add(name);
    if (callee.object && ADDS.test(name)) this.#change(callee.object, scope);
    const isCallHandler = name === "setRequestHandler" && /^CallTool|^tools\/call$/.test(nameOf(args[0]) ?? "");
    const handler = (isCallHandler || REGISTERS_TOOL.test(name)) && args.at(-1);
    if (!handler) return;
    // The handler may be wrapped in a call, or be a property of the tool's definition.
    const parts = [handler, ...(handler.arguments ?? []), ...(handler.properties ?? []).map(Object.values).flat()];
    for (const part of parts.filter((part) => part?.type)) this.#handlers.add(isFunction(part) ? part : nameOf(part));
  }

  /** @type {(target: Node, scope: Scope) => void} */
  #change(target, scope) {
    while (target.object && target.object.type !== "ThisExpression") target = target.object;
    const name = nameOf(target);
    if (typeof name === "string") this.changes.push({ name, isField: Boolean(target.object), scope });
  }

  /** Returns the functions that may run in a call. */
  reachedByTools() {
    const named = (/** @type {unknown} */ name) => (typeof name === "string" && this.#byName.get(name)) || [];
    const reached = new Set([
      ...this.scopes.filter(({ node }) => this.#handlers.has(node)),
      ...[...this.#handlers].flatMap(named),
    ]);
    /** @type {Map<Scope | undefined, Scope[]>} */
    const inner = new Map();
    for (const scope of this.scopes) inner.set(scope.parent, [...(inner.get(scope.parent) ?? []), scope]);
    // The loop also visits what it adds.
    for (const scope of reached) {
      for (const next of [...(inner.get(scope) ?? []), ...[...scope.mentions].flatMap(named)]) reached.add(next);
    }
    return reached;
  }

  /** Whether a function is in a class of which the server makes an object outside its calls. @type {(scope: Scope, inCall: Set<Scope>) => boolean} */
  isLongLived(scope, inCall) {
    while (scope.parent && !this.#classes.has(scope.node)) scope = scope.parent;
    const name = this.#classes.get(scope.node);
    return name !== undefined && this.#constructions.some((made) => made.name === name && !inCall.has(made.scope));
  }
}
