// `node:zlib`: Node's own wrapper around pako, from `browserify-zlib`, and what Node has added since.

import zlib from "polyfill:browserify-zlib";
import crc32 from "polyfill:pako/lib/zlib/crc32.js";

import { toBuffer, withCallback } from "./bytes.js";
import { unsupported } from "./unsupported.js";

/** @import { Data } from "./bytes.js" */
/** @typedef {{ maxOutputLength?: number, info?: boolean }} Options */

for (const name of ["deflate", "deflateRaw", "gzip", "gunzip", "inflate", "inflateRaw", "unzip"]) {
  const convert = zlib[`${name}Sync`];
  /** @type {(data: Data, options?: Options) => Uint8Array} */
  const convertSync = (data, options) => {
    if (options?.info) throw unsupported("zlib's option `info`");
    const result = convert(toBuffer(data), options);
    if (result.length <= (options?.maxOutputLength ?? Infinity)) return result;
    const error = new RangeError(`Cannot create a Buffer larger than ${options?.maxOutputLength} bytes`);
    throw Object.assign(error, { code: "ERR_BUFFER_TOO_LARGE" });
  };
  Object.assign(zlib, { [`${name}Sync`]: convertSync, [name]: withCallback(convertSync) });
}

/** @type {(data: Data, value?: number) => number} */
zlib.crc32 = (data, value = 0) => {
  const bytes = toBuffer(data);
  return crc32(value, bytes, bytes.length, 0) >>> 0;
};

export default zlib;
