// Waits for a job's messages on the event loop.

import { setImmediate } from "node:timers/promises";
import { type Job, addon } from "./native.js";
import type { Message, Wire } from "./wire.js";

const waiters = new Map<number, () => void>();
let lastTicket = 0;

const bell = new addon.Bell((ticket) => {
  waiters.get(ticket)?.();
  waiters.delete(ticket);
});

/** A timer that never fires. It keeps the process alive while someone waits for a result, which the bell does not. */
const keepAlive = setInterval(() => {}, 2 ** 30).unref();
let resultsAwaited = 0;

/**
 * Waking a sleeping loop takes several times as long as a small call. So for this many nanoseconds, a caller
 * looks for its message at each turn of the loop.
 */
const POLLING_TIME = 100_000n;

async function next(job: Job): Promise<Message> {
  for (const deadline = process.hrtime.bigint() + POLLING_TIME; process.hrtime.bigint() < deadline;) {
    await setImmediate();
    const message = job.wait(0);
    if (message !== null) return JSON.parse(message);
  }
  for (;;) {
    const ticket = (lastTicket = (lastTicket + 1) >>> 0);
    const message = job.take(bell, ticket);
    if (message !== null) return JSON.parse(message);
    await new Promise<void>((resolve) => waiters.set(ticket, resolve));
  }
}

/** Passes a job's messages to `handle`, one at a time, and returns the last. */
export async function untilEnd(job: Job, handle: (kind: string, value: Wire) => unknown): Promise<Message> {
  if (resultsAwaited++ === 0) keepAlive.ref();
  try {
    for (;;) {
      const [kind, value] = await next(job);
      if (kind === "done" || kind === "problem" || kind === "invalid" || kind === "cancelled") return [kind, value];
      await handle(kind, value);
    }
  } finally {
    if (--resultsAwaited === 0) keepAlive.unref();
  }
}

/** Passes on the changes or log notices of a job that runs until it is cancelled. It lets the process exit. */
export async function follow(job: Job, deliver: (value: Wire) => unknown): Promise<void> {
  for (;;) {
    const [kind, message] = await next(job);
    if (kind !== "change" && kind !== "log") return;
    const { number, ...value } = message;
    await deliver(value);
    job.answer(number, "null");
  }
}
