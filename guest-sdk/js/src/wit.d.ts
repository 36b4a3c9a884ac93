// The records and imports of `wit/tool.wit`, as ComponentizeJS presents them.

export interface Definition {
  name: string;
  description: string;
  schema: string;
  metadata: string | undefined;
}

export interface Attachment {
  mimeType: string;
  bytes: Uint8Array;
  uri: string | undefined;
  metadata: string | undefined;
}

export interface Output {
  message: string | undefined;
  data: string | undefined;
  attachments: Attachment[];
  metadata: string | undefined;
}

export interface Outcome {
  tag: "ok" | "err";
  val: Output;
}

export type CallOutcome =
  { tag: "ok"; val: Output } | { tag: "err"; val: { kind: string; message: string; data: string | undefined } };

/** The part of the `tools` interface that the SDK uses. */
export interface ToolsImport {
  names(): string[];
  search(query: string, limit: number): string[];
  describe(name: string): Definition | undefined;
  start(name: string, args: string): number;
  wait(ids: Uint32Array, timeoutMs: number | undefined): { id: number; outcome: CallOutcome } | undefined;
}

export type Level = "debug" | "info" | "warn" | "error";
export type Scope = "session" | "plugin";

/** The `context` and `state` interfaces. Where a WIT function returns an `err`, the method throws. */
export interface Host {
  current(): { id: string; session: string | undefined; turn: number; metadata: string };
  emit(event: string): void;
  progress(done: number, total: number | undefined, message: string | undefined): void;
  log(level: Level, message: string): void;
  get(scope: Scope, key: string): Uint8Array | undefined;
  set(scope: Scope, key: string, value: Uint8Array): void;
  delete(scope: Scope, key: string): void;
  keys(scope: Scope, prefix: string): string[];
  /** The `tools` interface, with a promise in place of `start` and `wait`. */
  tools: Omit<ToolsImport, "start" | "wait"> & { call(name: string, args: string): Promise<CallOutcome> };
}
