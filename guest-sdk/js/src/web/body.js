// The body of a `Request` or a `Response`.

import { encodeForm } from "./form.js";

/** @typedef {Uint8Array<ArrayBuffer>} Bytes */

export class Body {
  /** @type {Bytes | Blob | undefined} The content, unless it was given as a stream. */
  #content;
  /** @type {ReadableStream<Bytes> | undefined} Made only on demand, because streams are slow. */
  #stream;
  #wasRead = false;
  /** @type {string | undefined} The default `Content-Type`. */
  type;
  /** @type {AbortSignal | undefined} Makes reading fail once it has aborted. */
  signal;

  /** @param {Bytes | Blob | ReadableStream<Bytes>} content */
  constructor(content) {
    if (content instanceof ReadableStream) this.#stream = content;
    else this.#content = content;
  }

  /** @param {unknown} init Anything that `fetch` takes as a body. */
  static from(init) {
    const [content, type] = extract(init);
    const body = new Body(content);
    body.type = type;
    return body;
  }

  get used() {
    return this.#wasRead || (this.#stream !== undefined && disturbed.has(this.#stream));
  }

  /** Whether the body can be sent again after a redirect. */
  get isRepeatable() {
    return this.#content !== undefined;
  }

  get stream() {
    if (this.#stream) return this.#stream;
    const content = this.#wasRead ? new Uint8Array() : /** @type {Bytes | Blob} */ (this.#content);
    this.#stream = new ReadableStream({
      type: "bytes",
      pull: async (controller) => {
        this.signal?.throwIfAborted();
        // A byte stream takes its chunk's buffer away, and a clone may share that.
        const bytes = content instanceof Blob ? await content.bytes() : content.slice();
        if (bytes.length > 0) controller.enqueue(bytes);
        controller.close();
        controller.byobRequest?.respond(0);
      },
    });
    if (this.#wasRead) this.#stream.getReader();
    return this.#stream;
  }

  /** Returns a body with the same content. */
  clone() {
    this.#checkUsable();
    let content = /** @type {Bytes | Blob | ReadableStream<Bytes> | undefined} */ (this.#content);
    if (!content) [this.#stream, content] = this.stream.tee();
    const clone = new Body(content);
    clone.signal = this.signal;
    return clone;
  }

  /** Moves the content to a new body, and leaves this one used. */
  take() {
    this.#checkUsable();
    this.#wasRead = true;
    return new Body(this.#content ?? this.stream);
  }

  /** @returns {Promise<Bytes>} Bytes that a clone may share, so the caller must not change them. */
  async read() {
    this.#checkUsable();
    this.#wasRead = true;
    this.signal?.throwIfAborted();
    const reader = this.#stream?.getReader();
    if (this.#content) return this.#content instanceof Blob ? this.#content.bytes() : this.#content;

    const chunks = [];
    for (let next; (next = await reader?.read()) && !next.done;) {
      if (!(next.value instanceof Uint8Array)) throw new TypeError("a body's stream must give Uint8Array chunks");
      chunks.push(next.value);
    }
    const bytes = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
    chunks.reduce((offset, chunk) => (bytes.set(chunk, offset), offset + chunk.length), 0);
    return bytes;
  }

  #checkUsable() {
    if (this.used || this.#stream?.locked) throw new TypeError("Body is unusable: Body has already been read");
  }
}

/** @type {WeakSet<ReadableStream>} Streams that have been read or cancelled. The engine does not expose that. */
const disturbed = new WeakSet();

/** Records which streams get read, for `bodyUsed`. */
export function trackStreams() {
  /** @type {WeakMap<object, ReadableStream>} */
  const streamOfReader = new WeakMap();
  /** @type {(owner: object, name: string, observe: (self: never, result: never) => void) => void} */
  const after = (owner, name, observe) => {
    const original = Reflect.get(owner, name);
    Reflect.set(owner, name, function (/** @type {unknown[]} */ ...args) {
      // @ts-expect-error `this` is an instance of the owner.
      const [self, result] = [this, original.apply(this, args)];
      observe(/** @type {never} */ (self), /** @type {never} */ (result));
      return result;
    });
  };
  after(ReadableStream.prototype, "getReader", (stream, reader) => streamOfReader.set(reader, stream));
  for (const name of ["cancel", "pipeTo", "pipeThrough"]) {
    after(ReadableStream.prototype, name, (stream) => disturbed.add(stream));
  }
  for (const { prototype } of [ReadableStreamDefaultReader, ReadableStreamBYOBReader]) {
    for (const name of ["read", "cancel"]) {
      after(prototype, name, (reader) => {
        const stream = streamOfReader.get(reader);
        if (stream) disturbed.add(stream);
      });
    }
  }
}

/**
 * @param {unknown} init
 * @returns {[content: Bytes | Blob | ReadableStream<Bytes>, type?: string | undefined]}
 */
function extract(init) {
  if (init instanceof ReadableStream) {
    if (init.locked || disturbed.has(init)) throw new TypeError("a body's stream must not be locked or already read");
    return [init];
  }
  if (init instanceof Blob) return [init, init.type || undefined];
  if (init instanceof FormData) return encodeForm(init);
  if (init instanceof ArrayBuffer) return [new Uint8Array(init.slice(0))];
  if (ArrayBuffer.isView(init)) return [new Uint8Array(init.buffer, init.byteOffset, init.byteLength).slice()];
  if (Symbol.asyncIterator in Object(init)) return [streamOf(/** @type {AsyncIterable<BlobPart>} */ (init))];
  const type = init instanceof URLSearchParams ? "application/x-www-form-urlencoded" : "text/plain";
  return [new TextEncoder().encode(`${init}`), `${type};charset=UTF-8`];
}

/**
 * Node takes an async iterable, such as one of its own streams, as a body.
 * @param {AsyncIterable<BlobPart>} chunks
 */
function streamOf(chunks) {
  const iterator = chunks[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await iterator.next();
      if (done) controller.close();
      else controller.enqueue(await new Blob([value]).bytes());
    },
  });
}
