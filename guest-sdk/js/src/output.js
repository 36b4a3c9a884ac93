// What a tool returns or throws, and the record that the host receives for it.

/** @import { Attachment, OutputParts } from "../types/index.js" */
/** @import * as wit from "./wit.js" */

const PARTS = ["message", "data", "attachments", "instruction", "clientEvent", "audioUrl", "status"];

export class Output {
  /** @param {OutputParts} parts */
  constructor(parts) {
    if (typeof parts !== "object" || parts === null) {
      throw new TypeError("the Output constructor takes an object: new Output({ message, data })");
    }
    for (const [key, value] of Object.entries(parts)) {
      if (!PARTS.includes(key))
        throw new TypeError(`a result has no part \`${key}\`: the parts are ${PARTS.join(", ")}`);
      if (value !== undefined) Object.assign(this, { [key]: value });
    }
  }
}

export class ToolError extends Error {
  /** @override */
  name = "ToolError";
  #parts;

  /**
   * @param {string} message
   * @param {OutputParts & ErrorOptions} [options]
   */
  constructor(message, options = {}) {
    super(message, options);
    const { cause: _cause, ...parts } = options;
    this.#parts = new Output(parts);
  }

  get output() {
    return new Output({ ...this.#parts, message: this.message });
  }
}

// toolcrib-host has its own copy of these classes, and knows the other's by this mark.
Object.defineProperty(Output.prototype, Symbol.for("toolcrib.class"), { value: "Output" });
Object.defineProperty(ToolError.prototype, Symbol.for("toolcrib.class"), { value: "ToolError" });

/**
 * Returns an error message for any thrown value.
 * @param {unknown} thrown
 * @returns {string}
 */
export function messageOf(thrown) {
  const { message } = Object(thrown);
  if (typeof message === "string" && message !== "") return message;
  const isPlain = typeof thrown === "object" && !(thrown instanceof Error);
  return isPlain ? JSON.stringify(thrown) : String(thrown);
}

/**
 * Converts a tool's return value to the WIT `output` record.
 *
 * @param {unknown} value What a tool returned.
 * @param {boolean} hasOutputSchema With an output schema, even a string or `null` is data.
 * @returns {wit.Output}
 */
export function encode(value, hasOutputSchema) {
  if (value instanceof Output) return encodeParts(value);
  if (!hasOutputSchema && (typeof value === "string" || value === null)) {
    return { message: value ?? undefined, data: undefined, attachments: [], metadata: undefined };
  }
  return { message: undefined, data: JSON.stringify(value), attachments: [], metadata: undefined };
}

/**
 * Checks each part's type here, because the generated bindings would trap with no explanation.
 * @param {OutputParts} parts
 * @returns {wit.Output}
 */
function encodeParts({ message, data, attachments = [], instruction, clientEvent, audioUrl, status }) {
  const metadata = JSON.stringify({
    instruction: optionalText(instruction, "instruction"),
    client_event: clientEvent,
    audio_url: optionalText(audioUrl, "audioUrl"),
    status: optionalText(status, "status"),
  });
  return {
    message: optionalText(message, "message"),
    data: JSON.stringify(data),
    attachments: attachments.map(encodeAttachment),
    metadata: metadata === "{}" ? undefined : metadata,
  };
}

/**
 * @param {Attachment} attachment
 * @returns {wit.Attachment}
 */
function encodeAttachment({ mimeType, bytes, name, uri }) {
  if (typeof mimeType !== "string" || !(bytes instanceof Uint8Array)) {
    throw new TypeError("an attachment needs a `mimeType`, and `bytes` as a Uint8Array");
  }
  const metadata = optionalText(name, "name") === undefined ? undefined : JSON.stringify({ name });
  return { mimeType, bytes, uri: optionalText(uri, "uri"), metadata };
}

/**
 * @param {unknown} value
 * @param {string} part
 */
function optionalText(value, part) {
  if (value === undefined || value === null) return undefined;
  if (typeof value !== "string") throw new TypeError(`a result's \`${part}\` must be a string`);
  return value;
}

/**
 * Converts the WIT `output` record to an `Output`.
 *
 * @param {wit.Output} output
 * @param {(json: string) => unknown} parseData
 */
export function decode({ message, data, attachments, metadata = "{}" }, parseData = JSON.parse) {
  const { instruction, client_event: clientEvent, audio_url: audioUrl, status } = JSON.parse(metadata);
  const files = attachments.map(({ mimeType, bytes, uri, metadata = "{}" }) => ({
    ...JSON.parse(metadata),
    mimeType,
    // The bindings have their own globals, so their arrays are not instances of the plugin's `Uint8Array`.
    bytes: bytes instanceof Uint8Array ? bytes : new Uint8Array(bytes),
    ...(uri !== undefined && { uri }),
  }));
  return new Output({
    message,
    data: data === undefined ? undefined : parseData(data),
    attachments: files.length > 0 ? files : undefined,
    instruction,
    clientEvent,
    audioUrl,
    status,
  });
}
