// V8's `Error.prepareStackTrace`, with which packages such as Express's `depd` find their caller as they load.

import { ROOT } from "./paths.js";

/** @param {string} frame As SpiderMonkey writes it: `name@file:line`. */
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
    toString: () => frame,
  };
}

/** Returns what V8 would, if a package has set the function. @type {(error: object, stack: unknown) => unknown} */
function prepared(error, stack) {
  const prepare = /** @type {Function | undefined} */ (Error.prepareStackTrace);
  if (typeof prepare !== "function") return stack;
  // The function may itself read the stack.
  Reflect.deleteProperty(Error, "prepareStackTrace");
  try {
    return prepare(error, String(stack).split("\n").filter(Boolean).map(callSite));
  } finally {
    Reflect.set(Error, "prepareStackTrace", prepare);
  }
}

export function supportCallSites() {
  const inherited = Object.getOwnPropertyDescriptor(Error.prototype, "stack");
  Object.defineProperty(Error.prototype, "stack", {
    ...inherited,
    get() {
      return prepared(this, inherited?.get?.call(this));
    },
  });

  const capture = Error.captureStackTrace;
  Error.captureStackTrace = function captureStackTrace(target, above) {
    capture(target, above ?? captureStackTrace);
    if (!Reflect.get(Error, "prepareStackTrace")) return;
    const value = prepared(target, Reflect.get(target, "stack"));
    Object.defineProperty(target, "stack", { value, writable: true, configurable: true });
  };
}
