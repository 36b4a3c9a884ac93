import buffer from "./buffer.js";

const { Buffer } = buffer;

/** @typedef {string | ArrayBufferView | ArrayBuffer} Data */

/**
 * Returns text or binary data as a `Buffer`, which shares the memory of the latter.
 *
 * @param {Data} data
 * @param {BufferEncoding} [encoding]
 */
export function toBuffer(data, encoding) {
  if (typeof data === "string") return Buffer.from(data, encoding);
  if (ArrayBuffer.isView(data)) return Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return Buffer.from(data);
  const error = new TypeError("the data must be a string, a Buffer, a typed array or a DataView");
  throw Object.assign(error, { code: "ERR_INVALID_ARG_TYPE" });
}

/**
 * Makes a function that reports its result to a callback, which is its last argument.
 * @param {(...args: any[]) => unknown} action
 */
export const withCallback =
  (action) =>
  (/** @type {any[]} */ ...args) => {
    const callback = args.pop();
    if (typeof callback !== "function") throw new TypeError("the last argument must be a callback");
    try {
      const result = action(...args);
      queueMicrotask(() => callback(null, result));
    } catch (error) {
      queueMicrotask(() => callback(error));
    }
  };
