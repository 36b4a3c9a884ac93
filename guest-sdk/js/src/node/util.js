// `node:util`. Formatting is Node's own code, from `node-inspect-extracted`.

import { types } from "./util-types.js";

const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

/** @type {any} */
let formatting;

/** Loaded on first use: it is slow to load, and most packages want only `inherits` or `promisify`. */
function loadFormatting() {
  // As it loads, it copies these two, which the engine may lack. It uses `normalize` only to align columns.
  /** @type {[object, string, unknown][]} */
  const standIns = [
    [globalThis, "Atomics", {}],
    [String.prototype, "normalize", String.prototype.toString],
  ];
  const missing = standIns.filter(([owner, name]) => !(name in owner));
  missing.forEach(([owner, name, value]) => Reflect.set(owner, name, value));
  try {
    return require("polyfill:node-inspect-extracted");
  } finally {
    missing.forEach(([owner, name]) => Reflect.deleteProperty(owner, name));
  }
}

/** Node's code shows an error by its stack, which in this engine lacks the message. @param {() => string} action */
function withV8Stacks(action) {
  const original = Object.getOwnPropertyDescriptor(Error.prototype, "stack") ?? {};
  Object.defineProperty(Error.prototype, "stack", {
    get() {
      const [heading, stack] = [Error.prototype.toString.call(this), String(original.get?.call(this))];
      // A server's stacks have that form already.
      return stack.startsWith(`${heading}\n`) ? stack : `${heading}\n${stack.trimEnd().replace(/^/gm, "    at ")}`;
    },
  });
  try {
    return action();
  } finally {
    Object.defineProperty(Error.prototype, "stack", original);
  }
}

/** @type {(name: string) => (...args: unknown[]) => string} */
const formatter =
  (name) =>
  (...args) =>
    withV8Stacks(() => (formatting ??= loadFormatting())[name](...args));

/** Spares the load where only text is joined. @param {unknown[]} args */
function format(...args) {
  const [first, ...rest] = args;
  const parts = args.every((value) => typeof value === "string") ? String(first).split("%s") : [];
  const isPlain = args.length > 0 && parts.length === args.length && !parts.join("").includes("%");
  return isPlain ? String.raw({ raw: parts }, ...rest) : formatter("format")(...args);
}

const inspect = Object.defineProperties(formatter("inspect"), {
  custom: { value: Symbol.for("nodejs.util.inspect.custom") },
  ...Object.fromEntries(
    ["defaultOptions", "colors", "styles"].map((name) => [
      name,
      { get: () => (formatting ??= loadFormatting()).inspect[name] },
    ]),
  ),
});

/** @param {Function} original */
function promisify(original) {
  if (typeof original !== "function") throw new TypeError('The "original" argument must be of type function');
  /** @this {unknown} @param {unknown[]} args */
  function promisified(...args) {
    return new Promise((resolve, reject) => {
      /** @type {(error: unknown, value: unknown) => void} */
      const callback = (error, value) => (error ? reject(error) : resolve(value));
      original.call(this, ...args, callback);
    });
  }
  return Reflect.get(original, PROMISIFIED) ?? promisified;
}

/** @param {(...args: unknown[]) => Promise<unknown>} original */
function callbackify(original) {
  /** @this {unknown} @param {any[]} args */
  return function (...args) {
    const callback = args.pop();
    original.apply(this, args).then(
      (value) => queueMicrotask(() => callback(null, value)),
      (error) => queueMicrotask(() => callback(error || new Error("Promise was rejected with falsy value"))),
    );
  };
}

/** @param {Function} original @param {string} message */
function deprecate(original, message) {
  let hasWarned = false;
  /** @type {<Result>(result: Result) => Result} */
  const warn = (result) => {
    if (!hasWarned) console.warn(`DeprecationWarning: ${message}`);
    hasWarned = true;
    return result;
  };
  return new Proxy(original, {
    apply: (...args) => warn(Reflect.apply(...args)),
    construct: (...args) => warn(Reflect.construct(...args)),
  });
}

/** @param {string} section */
function debuglog(section) {
  const isEnabled = () => (__toolcrib.env.NODE_DEBUG ?? "").toLowerCase().split(",").includes(section.toLowerCase());
  const log = (/** @type {unknown[]} */ ...args) => {
    if (!__toolcrib.loading.isActive && isEnabled()) console.error(`${section.toUpperCase()}: ${format(...args)}`);
  };
  return Object.defineProperty(log, "enabled", { get: isEnabled });
}

/** @type {(type: string) => (value: unknown) => boolean} */
const isOfType = (type) => (value) => typeof value === type;

/** Deprecated in Node, and still used by old packages. */
const legacy = {
  _extend: Object.assign,
  isArray: Array.isArray,
  isBoolean: isOfType("boolean"),
  isFunction: isOfType("function"),
  isNumber: isOfType("number"),
  isString: isOfType("string"),
  isUndefined: isOfType("undefined"),
  isDate: types.isDate,
  isError: types.isNativeError,
  isRegExp: types.isRegExp,
  isBuffer: (/** @type {any} */ value) => value?.constructor?.isBuffer?.(value) === true,
  isNull: (/** @type {unknown} */ value) => value === null,
  isNullOrUndefined: (/** @type {unknown} */ value) => value === null || value === undefined,
  isObject: (/** @type {unknown} */ value) => typeof value === "object" && value !== null,
};

export default {
  ...legacy,
  TextDecoder,
  TextEncoder,
  types,
  format,
  formatWithOptions: formatter("formatWithOptions"),
  stripVTControlCharacters: formatter("stripVTControlCharacters"),
  inspect,
  promisify: Object.assign(promisify, { custom: PROMISIFIED }),
  callbackify,
  deprecate,
  debuglog,
  debug: debuglog,
  toUSVString: (/** @type {unknown} */ value) => String(value).toWellFormed(),
  /** @type {(a: unknown, b: unknown) => boolean} */
  isDeepStrictEqual: (a, b) => require("polyfill:assert/build/internal/util/comparisons.js").isDeepStrictEqual(a, b),
  /** @type {(derived: Function, base: Function) => void} */
  inherits(derived, base) {
    Object.defineProperty(derived, "super_", { value: base, writable: true, configurable: true });
    Object.setPrototypeOf(derived.prototype, base.prototype);
  },
};
