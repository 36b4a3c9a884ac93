// The parts of web streams that the engine lacks.

/**
 * `ReadableStream.prototype.values`.
 * @this {ReadableStream}
 */
export function values({ preventCancel = false } = {}) {
  const reader = this.getReader();
  return (async function* () {
    let isOpen = false;
    try {
      for (let next; !(next = await reader.read()).done; isOpen = false) {
        isOpen = true;
        yield next.value;
      }
    } finally {
      if (isOpen && !preventCancel) await reader.cancel();
      reader.releaseLock();
    }
  })();
}

/**
 * `ReadableStream.from`.
 * @param {Iterable<unknown> | AsyncIterable<unknown>} chunks
 */
export function from(chunks) {
  const iterator =
    Symbol.asyncIterator in Object(chunks) ? Object(chunks)[Symbol.asyncIterator]() : Object(chunks)[Symbol.iterator]();
  /** @type {UnderlyingDefaultSource} */
  const source = {
    async pull(controller) {
      const { done, value } = await iterator.next();
      if (done) controller.close();
      else controller.enqueue(await value);
    },
    cancel: async (reason) => void (await iterator.return?.(reason)),
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}

export class TextDecoderStream {
  /** @param {ConstructorParameters<typeof TextDecoder>} args */
  constructor(...args) {
    const decoder = new TextDecoder(...args);
    const { readable, writable } = new TransformStream({
      transform: (chunk, controller) => enqueueAny(controller, decoder.decode(chunk, { stream: true })),
      flush: (controller) => enqueueAny(controller, decoder.decode()),
    });
    const { encoding, fatal, ignoreBOM } = decoder;
    Object.assign(this, { readable, writable, encoding, fatal, ignoreBOM });
  }
}

export class TextEncoderStream {
  constructor() {
    const encoder = new TextEncoder();
    // A chunk may end between the two halves of a surrogate pair.
    let half = "";
    const { readable, writable } = new TransformStream({
      transform(chunk, controller) {
        const text = `${half}${chunk}`;
        half = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
        enqueueAny(controller, encoder.encode(text.slice(0, text.length - half.length)));
      },
      flush: (controller) => enqueueAny(controller, encoder.encode(half)),
    });
    Object.assign(this, { readable, writable, encoding: "utf-8" });
  }
}

/**
 * @param {TransformStreamDefaultController} controller
 * @param {string | Uint8Array} chunk Left out if it is empty.
 */
function enqueueAny(controller, chunk) {
  if (chunk.length > 0) controller.enqueue(chunk);
}
