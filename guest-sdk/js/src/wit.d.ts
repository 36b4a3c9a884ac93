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
}
