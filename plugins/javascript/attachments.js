// The files that go with the result: the script's own, and those of the tools that it called.

/** @import { Attachment } from "toolcrib" */

/** The host's limit for one result. */
const MAX_ATTACHMENTS = 64;

/** @type {Attachment[]} */
const own = [];
/** @type {Attachment[]} */
const received = [];
let total = 0;

/**
 * @param {unknown} content
 * @param {unknown} [mimeType]
 * @param {unknown} [name]
 */
export function attach(content, mimeType, name) {
  mimeType ??= typeof content === "string" ? "text/plain" : "application/octet-stream";
  if (typeof mimeType !== "string" || !/^[\w.+-]+\/[\w.+-]+/.test(mimeType)) {
    throw new TypeError('the second argument of attach must be a media type, such as "text/csv"');
  }
  keep(own, { bytes: copyOf(content), mimeType, name: name === undefined || name === null ? undefined : String(name) });
}

/** @param {readonly Attachment[]} attachments */
export function passOn(attachments) {
  for (const attachment of attachments) keep(received, attachment);
}

/** The script's own come first, so they are the last to be left out. */
export function attached() {
  const attachments = own.concat(received).slice(0, MAX_ATTACHMENTS);
  const excess = total - attachments.length;
  return {
    attachments,
    note: excess > 0 ? `[A result can have ${MAX_ATTACHMENTS} attachments: ${excess} more were left out.]` : "",
  };
}

/** @param {Attachment[]} list @param {Attachment} attachment */
function keep(list, attachment) {
  total++;
  if (list.length < MAX_ATTACHMENTS) list.push(attachment);
}

/** @param {unknown} content */
function copyOf(content) {
  if (typeof content === "string") return new TextEncoder().encode(content);
  if (content instanceof ArrayBuffer) return new Uint8Array(content).slice();
  if (ArrayBuffer.isView(content))
    return new Uint8Array(content.buffer, content.byteOffset, content.byteLength).slice();
  throw new TypeError("attach takes a string, a typed array or an ArrayBuffer");
}
