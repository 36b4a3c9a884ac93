// `util.types`.

/** @typedef {(value: unknown) => boolean} Test */

/** @type {(...tags: string[]) => Test} */
const tagged =
  (...tags) =>
  (value) =>
    Object(value) === value && tags.includes(Object.prototype.toString.call(value).slice("[object ".length, -1));

const BOXED = ["BigInt", "Boolean", "Number", "String", "Symbol"];
const SIZED = ["Int8", "Int16", "Int32", "Uint8", "Uint8Clamped", "Uint16", "Uint32", "Float32", "Float64"];
const CLASSES = [
  ...["ArrayBuffer", "SharedArrayBuffer", "DataView", "Date", "RegExp", "Promise", "CryptoKey", "KeyObject"],
  ...["Map", "Set", "WeakMap", "WeakSet"],
  ...[...SIZED, "BigInt64", "BigUint64"].map((name) => `${name}Array`),
];

/** @type {Record<string, Test>} */
export const types = {
  ...Object.fromEntries(CLASSES.map((name) => [`is${name}`, tagged(name)])),
  ...Object.fromEntries(BOXED.map((name) => [`is${name}Object`, tagged(name)])),
  isBoxedPrimitive: tagged(...BOXED),
  isAnyArrayBuffer: tagged("ArrayBuffer", "SharedArrayBuffer"),
  isArgumentsObject: tagged("Arguments"),
  isAsyncFunction: tagged("AsyncFunction", "AsyncGeneratorFunction"),
  isGeneratorFunction: tagged("GeneratorFunction", "AsyncGeneratorFunction"),
  isGeneratorObject: tagged("Generator", "AsyncGenerator"),
  isMapIterator: tagged("Map Iterator"),
  isSetIterator: tagged("Set Iterator"),
  isModuleNamespaceObject: tagged("Module"),
  isNativeError: (value) => value instanceof Error,
  isArrayBufferView: ArrayBuffer.isView,
  isTypedArray: (value) => ArrayBuffer.isView(value) && !(value instanceof DataView),
  isExternal: () => false,
  // Only the engine can tell a proxy from its target.
  isProxy: () => false,
};
