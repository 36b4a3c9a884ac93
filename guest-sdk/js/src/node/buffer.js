// `node:buffer`: the `buffer` package, with base64url added, and with the engine's native code for
// the common encodings. The package's own loops are slow in an interpreter.

import polyfill from "polyfill:buffer/";

const { Buffer } = polyfill;
const { from, byteLength, isEncoding } = Buffer;
const { indexOf, toString, write } = Buffer.prototype;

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

/** `TextDecoder` has only Windows-1252 under this name. @param {Uint8Array} bytes */
function toLatin1(bytes) {
  let text = "";
  for (let start = 0; start < bytes.length; start += CHUNK) {
    text += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(start, start + CHUNK));
  }
  return text;
}

/** @type {[string, (bytes: any) => string][]} */
const CONVERSIONS = [
  ["utf8", (bytes) => decoder.decode(bytes)],
  ["utf-8", (bytes) => decoder.decode(bytes)],
  ["base64", (bytes) => bytes.toBase64()],
  ["base64url", (bytes) => bytes.toBase64({ alphabet: "base64url", omitPadding: true })],
  ["hex", (bytes) => bytes.toHex()],
  ["latin1", toLatin1],
  ["binary", toLatin1],
];
const TO_TEXT = new Map(CONVERSIONS);

/** Returns `undefined` where the engine cannot decode the text. @type {(text: string, name: string) => unknown} */
function toBytes(text, name) {
  if (isUtf8(name)) return encoder.encode(text);
  if (name === "hex") {
    // Node stops at the first pair that is not two digits.
    const digits = text.replace(/[^\da-f][^]*/i, "");
    return Reflect.get(Uint8Array, "fromHex")(digits.slice(0, digits.length & ~1));
  }
  try {
    if (name.startsWith("base64")) return Reflect.get(Uint8Array, "fromBase64")(text, { alphabet: name });
  } catch {
    // The engine rejects stray characters, which Node and the package skip.
  }
  return undefined;
}

/** @type {(value: unknown, encoding?: unknown, length?: number) => unknown} */
Buffer.from = (value, encoding, length) => {
  if (typeof value !== "string") return from(value, encoding, length);
  const bytes = toBytes(value, nameOf(encoding));
  return bytes ? Object.setPrototypeOf(bytes, Buffer.prototype) : from(value, forDecoding(encoding));
};

/** @type {(value: unknown, encoding?: unknown) => number} */
Buffer.byteLength = (value, encoding) =>
  typeof value === "string" && isUtf8(nameOf(encoding))
    ? encoder.encode(value).length
    : byteLength(value, forDecoding(encoding));

/** @param {unknown} encoding */
Buffer.isEncoding = (encoding) => isEncoding(forDecoding(encoding));

/** @this {Uint8Array} @param {unknown[]} args */
Buffer.prototype.write = function (text = "", ...args) {
  return write.call(this, text, ...args.map(forDecoding));
};

/** @this {Uint8Array} @param {unknown} [encoding] @param {number} [start] @param {number} [end] */
Buffer.prototype.toString = function (encoding, start = 0, end = Infinity) {
  const toText = TO_TEXT.get(nameOf(encoding));
  if (!toText) return toString.call(this, encoding, start, end);
  return toText(
    new Uint8Array(this.buffer, this.byteOffset, this.length).subarray(Math.max(start, 0), Math.max(end, 0)),
  );
};

/** A search for one character, such as a line's end, is common. @this {Uint8Array} @param {any[]} args */
Buffer.prototype.indexOf = function (...args) {
  const [value] = args;
  const isOneByte = args.length === 1 && typeof value === "string" && value.length === 1 && value < "\x80";
  return isOneByte ? Uint8Array.prototype.indexOf.call(this, value.charCodeAt(0)) : indexOf.apply(this, args);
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
