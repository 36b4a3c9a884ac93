// Adds the web APIs that the engine lacks, and replaces those in which it departs from the standards.

import { trackStreams } from "./body.js";
import { Message } from "./message.js";
import { Request } from "./request.js";
import { Response } from "./response.js";
import { TextDecoderStream, TextEncoderStream, from, values } from "./streams.js";

/** Packages recognise these by `Object.prototype.toString`. */
const TAGGED = "AbortController AbortSignal EventTarget FormData Headers Request Response URL URLSearchParams";

/**
 * @param {object} owner
 * @param {object} members
 */
function define(owner, members) {
  for (const key of Reflect.ownKeys(members)) {
    Object.defineProperty(owner, key, { value: Reflect.get(members, key), writable: true, configurable: true });
  }
}

/** @param {typeof globalThis} global */
export function mendWebGlobals(global) {
  define(global, { Request, Response, TextDecoderStream, TextEncoderStream });
  for (const name of TAGGED.split(" ")) define(Reflect.get(global, name).prototype, { [Symbol.toStringTag]: name });
  // Packages wrap a message by going through the members of its class, which the standard makes its own.
  const shared = Object.getOwnPropertyDescriptors(Message.prototype);
  Reflect.deleteProperty(shared, "constructor");
  for (const { prototype } of [Request, Response]) {
    Object.defineProperties(prototype, shared);
    for (const name of Object.getOwnPropertyNames(prototype)) {
      Object.defineProperty(prototype, name, { enumerable: name !== "constructor" });
    }
  }

  trackStreams();
  define(ReadableStream, { from });
  define(ReadableStream.prototype, { values, [Symbol.asyncIterator]: values });
  define(URL, {
    parse,
    canParse: (/** @type {string} */ url, /** @type {string} */ base) => parse(url, base) !== null,
  });
  mendAborting();
}

/**
 * @param {string | URL} url
 * @param {string | URL} [base]
 */
function parse(url, base) {
  try {
    return base === undefined ? new URL(url) : new URL(url, base);
  } catch {
    return null;
  }
}

function mendAborting() {
  const { abort } = AbortController.prototype;
  const aborted = () => new DOMException("This operation was aborted", "AbortError");
  define(AbortController.prototype, {
    /** @this {AbortController} */
    abort(reason = aborted()) {
      abort.call(this, reason);
    },
  });
  define(AbortSignal.prototype, {
    /** @this {AbortSignal} The engine's own lets the caller run on. */
    throwIfAborted() {
      if (this.aborted) throw this.reason;
    },
  });
  define(AbortSignal, {
    /** @param {Iterable<AbortSignal>} signals The engine's own loses the reason. */
    any(signals) {
      const controller = new AbortController();
      for (const signal of signals) {
        if (signal.aborted) controller.abort(signal.reason);
        else signal.addEventListener("abort", () => controller.abort(signal.reason));
      }
      return controller.signal;
    },
    abort(reason = aborted()) {
      const controller = new AbortController();
      controller.abort(reason);
      return controller.signal;
    },
  });
}
