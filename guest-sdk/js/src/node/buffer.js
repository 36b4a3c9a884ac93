// `node:buffer`: the `buffer` package, with base64url added, and with the engine's native code for
// UTF-8 and base64. The package's own loops take a hundred times as long in an interpreter.

import polyfill from "polyfill:buffer/";

const { Buffer } = polyfill;
const { from, byteLength, isEncoding } = Buffer;
const { toString, write } = Buffer.prototype;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
/** The number of arguments that one call of `String.fromCharCode` gets. */
const CHUNK = 8192;

/** @param {unknown} encoding */
const nameOf = (encoding) => (typeof encoding === "string" && encoding ? encoding.toLowerCase() : "utf8");
/** @param {string} name */
const isUtf8 = (name) => name === "utf8" || name === "utf-8";
/** Decoding is the same for both alphabets. @param {unknown} encoding */
const forDecoding = (encoding) => (nameOf(encoding) === "base64url" ? "base64" : encoding);

/** @param {Uint8Array} bytes */
function toBase64(bytes) {
  let text = "";
  for (let start = 0; start < bytes.length; start += CHUNK) {
    text += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(start, start + CHUNK));
  }
  return btoa(text);
}

/** @type {(value: unknown, encoding?: unknown, length?: number) => unknown} */
Buffer.from = (value, encoding, length) => {
  if (typeof value !== "string") return from(value, encoding, length);
  if (!isUtf8(nameOf(encoding))) return from(value, forDecoding(encoding));
  return Object.setPrototypeOf(encoder.encode(value), Buffer.prototype);
};

/** @type {(value: unknown, encoding?: unknown) => number} */
Buffer.byteLength = (value, encoding) =>
  typeof value === "string" && isUtf8(nameOf(encoding))
    ? encoder.encode(value).length
    : byteLength(value, forDecoding(encoding));

/** @param {unknown} encoding */
Buffer.isEncoding = (encoding) => isEncoding(forDecoding(encoding));

/** @param {unknown[]} args */
Buffer.prototype.write = function (text = "", ...args) {
  return write.call(this, text, ...args.map(forDecoding));
};

/** @this {Uint8Array} @param {unknown} [encoding] */
Buffer.prototype.toString = function (encoding, start = 0, end = this.length) {
  const name = nameOf(encoding);
  if (!isUtf8(name) && !name.startsWith("base64")) return toString.call(this, encoding, start, end);
  const bytes = new Uint8Array(this.buffer, this.byteOffset, this.length).subarray(
    Math.max(start, 0),
    Math.max(end, 0),
  );
  if (isUtf8(name)) return decoder.decode(bytes);
  const text = toBase64(bytes);
  return name === "base64" ? text : text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
};

/** @param {Uint8Array} bytes */
function isValidUtf8(bytes) {
  try {
    return typeof new TextDecoder("utf-8", { fatal: true }).decode(bytes) === "string";
  } catch {
    return false;
  }
}

/** SpiderMonkey's limit. */
const MAX_STRING_LENGTH = 2 ** 30 - 2;

export default {
  /** @type {BufferConstructor} */
  Buffer,
  SlowBuffer: polyfill.SlowBuffer,
  INSPECT_MAX_BYTES: polyfill.INSPECT_MAX_BYTES,
  kMaxLength: polyfill.kMaxLength,
  kStringMaxLength: MAX_STRING_LENGTH,
  constants: { MAX_LENGTH: polyfill.kMaxLength, MAX_STRING_LENGTH },
  Blob,
  File,
  atob,
  btoa,
  isUtf8: isValidUtf8,
  isAscii: (/** @type {Uint8Array} */ bytes) => new Uint8Array(bytes).every((byte) => byte < 0x80),
};
