// The parts of `wasi:filesystem` that the SDK uses.
// A failed call throws an Error whose `payload` is the WIT's `error-code`.

export type Kind = "directory" | "regular-file" | "symbolic-link" | "unknown";

export interface Timestamp {
  seconds: bigint;
  nanoseconds: number;
}

export interface Stat {
  type: Kind;
  size: bigint;
  dataAccessTimestamp?: Timestamp;
  dataModificationTimestamp?: Timestamp;
  statusChangeTimestamp?: Timestamp;
}

/** The same for two paths only if they lead to the same file. */
export interface Identity {
  lower: bigint;
  upper: bigint;
}

type NewTimestamp = { tag: "timestamp"; val: Timestamp };

export interface Descriptor extends Disposable {
  openAt(
    lookup: { symlinkFollow: boolean },
    path: string,
    open: { create?: boolean; directory?: boolean; exclusive?: boolean; truncate?: boolean },
    access: { read?: boolean; write?: boolean },
  ): Descriptor;
  read(length: bigint, offset: bigint): [bytes: Uint8Array, isEnd: boolean];
  write(bytes: Uint8Array, offset: bigint): bigint;
  readDirectory(): Disposable & { readDirectoryEntry(): { type: Kind; name: string } | undefined };
  stat(): Stat;
  statAt(lookup: { symlinkFollow: boolean }, path: string): Stat;
  metadataHash?(): Identity;
  metadataHashAt?(lookup: { symlinkFollow: boolean }, path: string): Identity;
  setTimes(accessed: NewTimestamp, modified: NewTimestamp): void;
  setSize(size: bigint): void;
  sync(): void;
  readlinkAt(path: string): string;
  createDirectoryAt(path: string): void;
  removeDirectoryAt(path: string): void;
  unlinkFileAt(path: string): void;
  renameAt(path: string, to: Descriptor, newPath: string): void;
}
