// Loads the addon. The crate `toolcrib-bindings` documents its requests and messages, which pass as JSON text.
// A method that refuses a request throws an error whose text is a message.

import { createRequire } from "node:module";

/** A registry, or a view of one. */
export interface Handle {
  view(filter: string): Handle;
  query(query: string): string;
  start(work: string): Job;
  call(name: string, args: string, options: string): Job;
  close(): Job;
}

/** Work in the background. Collecting it cancels the work. */
export interface Job {
  /** Returns the next message. If there is none yet, `bell` gets `ticket` when one comes. */
  take(bell: object, ticket: number): string | null;
  /** Like `take`, but blocks the thread until a message comes or the time is up. */
  wait(milliseconds: number): string | null;
  answer(number: number, answer: string): void;
  addEvent(event: string): void;
  cancel(): void;
}

interface Addon {
  Handle: new () => Handle;
  Bell: new (onRing: (ticket: number) => void) => object;
  takeLog(): string;
  runCompileWorker(): never;
}

const require = createRequire(import.meta.url);

function findAddon(): string {
  const name = `toolcrib-host-${process.platform}-${process.arch}`;
  try {
    return require.resolve(`${name}/toolcrib.node`);
  } catch (cause) {
    throw new Error(
      `toolcrib-host needs the package ${name}. It exists for Linux with glibc, macOS and Windows, on x64 and ` +
        "arm64. If this is one of those, install toolcrib-host again here, with optional dependencies on",
      { cause },
    );
  }
}

export const addonFile = findAddon();
export const addon: Addon = require(addonFile);
