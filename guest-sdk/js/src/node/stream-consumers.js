// `node:stream/consumers`.

import { Buffer } from "node:buffer";

/** @typedef {AsyncIterable<string | Uint8Array>} Source */

/** @param {Source} stream */
async function buffer(stream) {
  const chunks = [];
  for await (const chunk of stream) chunks.push(Buffer.from(chunk));
  return Buffer.concat(chunks);
}

/** @param {Source} stream */
const text = async (stream) => new TextDecoder().decode(await buffer(stream));

export default {
  buffer,
  text,
  json: async (/** @type {Source} */ stream) => JSON.parse(await text(stream)),
  blob: async (/** @type {Source} */ stream) => new Blob([await buffer(stream)]),
  arrayBuffer: async (/** @type {Source} */ stream) => new Uint8Array(await buffer(stream)).buffer,
};
