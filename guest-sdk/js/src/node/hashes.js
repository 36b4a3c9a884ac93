// The hashes of `node:crypto`, and what is built on them, from `@noble/hashes`.

import { Transform } from "node:stream";

import { hkdf } from "polyfill:@noble/hashes/hkdf.js";
import { hmac } from "polyfill:@noble/hashes/hmac.js";
import { md5, ripemd160, sha1 } from "polyfill:@noble/hashes/legacy.js";
import { pbkdf2 } from "polyfill:@noble/hashes/pbkdf2.js";
import { scrypt } from "polyfill:@noble/hashes/scrypt.js";
import { sha224, sha256, sha384, sha512, sha512_256 } from "polyfill:@noble/hashes/sha2.js";
import { sha3_224, sha3_256, sha3_384, sha3_512 } from "polyfill:@noble/hashes/sha3.js";

import { toBuffer, withCallback } from "./bytes.js";
import { unsupported } from "./unsupported.js";

/** @import { Data } from "./bytes.js" */

const HASHES = new Map(
  Object.entries({
    ...{ md5, ripemd160, sha1, sha224, sha256, sha384, sha512, "sha512-256": sha512_256 },
    ...{ "sha3-224": sha3_224, "sha3-256": sha3_256, "sha3-384": sha3_384, "sha3-512": sha3_512 },
  }),
);

/** @param {string} name */
function hashNamed(name) {
  const hash = HASHES.get(name.toLowerCase().replace(/^(rsa-)?sha-?/, "sha"));
  if (hash) return hash;
  throw unsupported(`the hash \`${name}\``, `a plugin has ${[...HASHES.keys()].join(", ")}`);
}

/** Only a secret key: there are no public-key algorithms. */
class KeyObject {
  type = "secret";
  [Symbol.toStringTag] = "KeyObject";
  #bytes;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.#bytes = new Uint8Array(bytes);
    this.symmetricKeySize = bytes.length;
  }

  export({ format = "buffer" } = {}) {
    const bytes = toBuffer(new Uint8Array(this.#bytes));
    return format === "jwk" ? { kty: "oct", k: bytes.toString("base64url") } : bytes;
  }
}

/** @param {Data | KeyObject} key */
const keyBytes = (key) => toBuffer(key instanceof KeyObject ? /** @type {Uint8Array} */ (key.export()) : key);

class Hash extends Transform {
  #state;

  /** @param {any} state */
  constructor(state) {
    super({
      transform: (chunk, _encoding, callback) => (this.update(chunk), callback()),
      flush: (callback) => callback(null, this.copy().digest()),
    });
    this.#state = state;
  }

  /** @param {Data} data @param {BufferEncoding} [encoding] */
  update(data, encoding) {
    this.#state.update(toBuffer(data, encoding));
    return this;
  }

  /** @param {BufferEncoding | "buffer"} [encoding] */
  digest(encoding) {
    const bytes = toBuffer(this.#state.digest());
    return encoding && encoding !== "buffer" ? bytes.toString(encoding) : bytes;
  }

  copy() {
    return new Hash(this.#state.clone());
  }
}

/** @param {string} name */
const createHash = (name) => new Hash(hashNamed(name).create());

/** @type {(password: Data, salt: Data, iterations: number, length: number, name: string) => Uint8Array} */
const pbkdf2Sync = (password, salt, iterations, length, name) =>
  toBuffer(pbkdf2(hashNamed(name), toBuffer(password), toBuffer(salt), { c: iterations, dkLen: length }));

/** @type {(password: Data, salt: Data, length: number, options?: Record<string, number>) => Uint8Array} */
function scryptSync(password, salt, length, options = {}) {
  const { cost = 16384, blockSize = 8, parallelization = 1, N = cost, r = blockSize, p = parallelization } = options;
  return toBuffer(scrypt(toBuffer(password), toBuffer(salt), { N, r, p, dkLen: length }));
}

/** @type {(name: string, key: Data | KeyObject, salt: Data, info: Data, length: number) => ArrayBuffer} */
const hkdfSync = (name, key, salt, info, length) =>
  new Uint8Array(hkdf(hashNamed(name), keyBytes(key), toBuffer(salt), toBuffer(info), length)).buffer;

export default {
  Hash,
  Hmac: Hash,
  KeyObject,
  createHash,
  getHashes: () => [...HASHES.keys()],
  /** @type {(name: string, key: Data | KeyObject) => Hash} */
  createHmac: (name, key) => new Hash(hmac.create(hashNamed(name), keyBytes(key))),
  /** @type {(key: Data, encoding?: BufferEncoding) => KeyObject} */
  createSecretKey: (key, encoding) => new KeyObject(toBuffer(key, encoding)),
  /** @type {(name: string, data: Data, encoding?: BufferEncoding | "buffer") => unknown} */
  hash: (name, data, encoding = "hex") => createHash(name).update(data).digest(encoding),
  pbkdf2Sync,
  pbkdf2: withCallback(pbkdf2Sync),
  scryptSync,
  scrypt: withCallback(scryptSync),
  hkdfSync,
  hkdf: withCallback(hkdfSync),
};
