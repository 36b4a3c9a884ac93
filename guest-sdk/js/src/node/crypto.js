// `node:crypto`. Random values come from the host, through the engine's Web Crypto.

import { toBuffer, withCallback } from "./bytes.js";
import hashes from "./hashes.js";

/** The maximum number of bytes that one call of `getRandomValues` fills. */
const MAX_FILL = 65536;
/** `randomInt` draws six bytes, as Node's does. */
const RANDOM_RANGE = 2 ** 48;

/** @type {(target: ArrayBufferView | ArrayBuffer, offset?: number, size?: number) => unknown} */
function randomFillSync(target, offset = 0, size) {
  const [whole, width] = [toBuffer(target), Reflect.get(target, "BYTES_PER_ELEMENT") ?? 1];
  const end = size === undefined ? whole.length : (offset + size) * width;
  if (offset < 0 || offset * width > end || end > whole.length) throw new RangeError("the range is outside the buffer");
  for (let start = offset * width; start < end; start += MAX_FILL) {
    whole.set(crypto.getRandomValues(new Uint8Array(Math.min(MAX_FILL, end - start))), start);
  }
  return target;
}

/** @param {number} size */
function randomBytes(size) {
  const bytes = toBuffer(new Uint8Array(size));
  randomFillSync(bytes);
  return bytes;
}

/** @param {number[]} bounds */
function randomInt(...bounds) {
  const [min = 0, max = 0] = bounds.length > 1 ? bounds : [0, ...bounds];
  const range = max - min;
  if (!Number.isSafeInteger(min) || !Number.isSafeInteger(max) || range <= 0 || range >= RANDOM_RANGE) {
    throw new RangeError("randomInt takes integers, with a maximum above the minimum by less than 2**48");
  }
  for (;;) {
    const drawn = randomBytes(6).readUIntBE(0, 6);
    // Above the last multiple of the range, low results would be likelier than high ones.
    if (drawn < RANDOM_RANGE - (RANDOM_RANGE % range)) return min + (drawn % range);
  }
}

/** @type {(action: (...args: any[]) => unknown) => (...args: unknown[]) => unknown} */
const withOptionalCallback =
  (action) =>
  (...args) =>
    typeof args.at(-1) === "function" ? withCallback(action)(...args) : action(...args);

export default {
  ...hashes,
  webcrypto: crypto,
  subtle: crypto.subtle,
  getRandomValues: (/** @type {Uint8Array<ArrayBuffer>} */ view) => crypto.getRandomValues(view),
  randomUUID: () => crypto.randomUUID(),
  randomBytes: withOptionalCallback(randomBytes),
  randomInt: withOptionalCallback(randomInt),
  randomFillSync,
  randomFill: withCallback(randomFillSync),
  getCiphers: () => [],
  getCurves: () => [],
  getFips: () => 0,
  /** @type {(a: ArrayBufferView, b: ArrayBufferView) => boolean} */
  timingSafeEqual(a, b) {
    const [left, right] = [toBuffer(a), toBuffer(b)];
    if (left.length !== right.length) throw new RangeError("Input buffers must have the same byte length");
    return left.reduce((difference, byte, index) => difference | (byte ^ Number(right[index])), 0) === 0;
  },
};
