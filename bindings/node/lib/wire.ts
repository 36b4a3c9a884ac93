// Converts between the public types and the addon's JSON.

import type { Attachment, OutputParts } from "#sdk";
import { CallError, Problem } from "./errors.js";
import type { Call, Outcome, Result, ToolEvent } from "./types.js";

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- The addon's JSON has no types on this side.
export type Wire = any;
export type Message = [kind: string, value: Wire];

/** `JSON.stringify` writes half of a surrogate pair, which a model can send, as an escape that is not UTF-8. */
export function stringify(value: unknown): string {
  const json = JSON.stringify(value) ?? "null";
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\(?:(ud[89a-f][0-9a-f]{2})|.)/g, (escape, surrogate) => (surrogate ? "\ufffd" : escape));
}

/** Calls the addon, and throws its refusal as the public error. */
export function native<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw error instanceof Error && error.message.startsWith('["') ? failure(JSON.parse(error.message)) : error;
  }
}

/** The error for a job's last message, or a refused request. */
export function failure([kind, value]: Message): Error {
  if (kind === "problem") return readProblem(value);
  return kind === "invalid" ? new TypeError(value) : new CallError("cancelled", "the registry was closed");
}

export function readProblem({ kind, message, help }: Wire): Problem {
  return new Problem(kind, message, help ?? undefined);
}

export function readOutcome(wire: Wire, cause?: unknown): Outcome {
  const { usage, error } = wire;
  const result: Result = {
    status: wire.status,
    message: wire.message,
    data: wire.data,
    instruction: wire.instruction,
    attachments: wire.attachments?.map(readAttachment) ?? [],
    clientEvent: wire.client_event,
    audioUrl: wire.audio_url,
    usage: usage && { fuel: usage.fuel, memory: usage.memory, milliseconds: usage.micros / 1000 },
    cached: wire.cached ?? false,
    skipContextChunk: wire.skip_context_chunk ?? false,
    persistContext: wire.persist_context ?? false,
  };
  if (!error) return result;
  const parts = { result, retryAfter: error.retry_after && error.retry_after * 1000 };
  return new CallError(error.kind, error.message, cause === undefined ? parts : { ...parts, cause });
}

function readAttachment({ mime_type, data, uri, metadata }: Wire): Attachment {
  const name = typeof metadata?.name === "string" ? metadata.name : undefined;
  return { mimeType: mime_type, bytes: Buffer.from(data, "base64"), name, uri };
}

export function writeOutcome(outcome: OutputParts | CallError): Wire {
  if (outcome instanceof CallError) {
    return { ...writeOutcome(outcome.result ?? {}), error: { kind: outcome.kind, message: outcome.message } };
  }
  const { status, message, data, instruction, clientEvent, audioUrl, attachments = [] } = outcome;
  const parts = { status, message, data, instruction, client_event: clientEvent, audio_url: audioUrl };
  return { ...parts, attachments: attachments.map(writeAttachment) };
}

function writeAttachment({ mimeType, bytes, name, uri }: Attachment): Wire {
  if (typeof mimeType !== "string" || !(bytes instanceof Uint8Array)) {
    throw new TypeError("an attachment needs a `mimeType`, and `bytes` as a Uint8Array");
  }
  return { mime_type: mimeType, data: Buffer.from(bytes).toString("base64"), uri, metadata: { name } };
}

export function readCall({ parent_id, ...wire }: Wire): Call {
  const [user, session, approval] = [wire.user, wire.session, wire.approval].map((part) => part ?? undefined);
  return { ...wire, user, session, approval, parentId: parent_id ?? undefined, elapsed: wire.elapsed * 1000 };
}

export function readEvent({ kind, call_id: callId, data, done, total, message }: Wire): ToolEvent {
  if (kind === "client") return { kind, callId, data };
  return { kind, callId, done, total: total ?? undefined, message: message ?? undefined };
}
