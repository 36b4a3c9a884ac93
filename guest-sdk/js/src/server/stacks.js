// Stack traces as V8 has them. Servers report `error.stack` and expect the message in it, and packages such
// as Express's `depd` find their caller with `Error.prepareStackTrace`.

import { ROOT } from "./paths.js";

/** V8's default. */
const MAX_FRAMES = 10;

/** @param {string} frame As SpiderMonkey writes it: `name@file:line`. A scoped package's path has an `@` too. */
function callSite(frame) {
  const [, name, file, line] = /^(.*?)(?<!\/)@(.*?):(\d+)/.exec(frame) ?? [];
  const none = () => null;
  const no = () => false;
  return {
    getFunctionName: () => name || null,
    getFileName: () => `${ROOT}/${file}`,
    getLineNumber: () => Number(line),
    getColumnNumber: () => 1,
    ...{ getThis: none, getTypeName: none, getMethodName: none, getFunction: none, getEvalOrigin: none },
    ...{ isEval: no, isNative: no, isToplevel: no, isConstructor: no, isAsync: no },
    toString: () => `${name || "<anonymous>"} (${file}:${line})`,
  };
}

/** @type {(error: object, stack: unknown) => unknown} */
function asInV8(error, stack) {
  const sites = String(stack).split("\n").filter(Boolean).slice(0, MAX_FRAMES).map(callSite);
  const prepare = /** @type {Function | undefined} */ (Error.prepareStackTrace);
  if (typeof prepare !== "function") return [Error.prototype.toString.call(error), ...sites].join("\n    at ");
  // The function may itself read the stack.
  Reflect.deleteProperty(Error, "prepareStackTrace");
  try {
    return prepare(error, sites);
  } finally {
    Reflect.set(Error, "prepareStackTrace", prepare);
  }
}

export function imitateV8Stacks() {
  const inherited = Object.getOwnPropertyDescriptor(Error.prototype, "stack");
  Object.defineProperty(Error.prototype, "stack", {
    ...inherited,
    get() {
      return asInV8(this, inherited?.get?.call(this));
    },
  });

  const capture = Error.captureStackTrace;
  Error.captureStackTrace = function captureStackTrace(target, above) {
    capture(target, above ?? captureStackTrace);
    const captured = Object.getOwnPropertyDescriptor(target, "stack");
    const get = () => asInV8(target, captured?.get?.());
    // A package sets its function only for a moment, so that cannot wait until the stack is read.
    const isPrepared = typeof Error.prepareStackTrace === "function";
    Object.defineProperty(target, "stack", isPrepared ? { value: get(), writable: true } : { ...captured, get });
  };
}
