// V8's `Error.prepareStackTrace`, with which packages such as Express's `depd` find their caller as they load.

/** @param {string} frame As SpiderMonkey writes it: `name@file:line`. */
function callSite(frame) {
  const [, name, file, line] = /^(.*?)@(.*?):(\d+)/.exec(frame) ?? [];
  const none = () => null;
  const no = () => false;
  return {
    getFunctionName: () => name || null,
    getFileName: () => file,
    getLineNumber: () => Number(line),
    getColumnNumber: () => 1,
    ...{ getThis: none, getTypeName: none, getMethodName: none, getFunction: none, getEvalOrigin: none },
    ...{ isEval: no, isNative: no, isToplevel: no, isConstructor: no, isAsync: no },
    toString: () => frame,
  };
}

export function supportCallSites() {
  const capture = Error.captureStackTrace;
  Error.captureStackTrace = function captureStackTrace(target, above) {
    capture(target, above ?? captureStackTrace);
    const prepare = /** @type {Function | undefined} */ (Error.prepareStackTrace);
    if (typeof prepare !== "function") return;
    const sites = String(Reflect.get(target, "stack")).split("\n").filter(Boolean).map(callSite);
    Object.defineProperty(target, "stack", { value: prepare(target, sites), writable: true, configurable: true });
  };
}
