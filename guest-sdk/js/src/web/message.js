// What requests and responses have in common.

import { decodeForm } from "./form.js";

/** @import { Body } from "./body.js" */

/** @type {(message: Message) => Body | null} */
export let bodyOf;

export class Message {
  #body;
  #headers;

  static {
    bodyOf = (message) => message.#body;
  }

  /**
   * @param {Headers} headers
   * @param {Body | null} body
   */
  constructor(headers, body) {
    if (body?.type && !headers.has("content-type")) headers.set("content-type", body.type);
    this.#headers = headers;
    this.#body = body;
  }

  get headers() {
    return this.#headers;
  }

  get body() {
    return this.#body?.stream ?? null;
  }

  get bodyUsed() {
    return this.#body?.used ?? false;
  }

  async arrayBuffer() {
    return (await this.#read()).slice().buffer;
  }

  async bytes() {
    return (await this.#read()).slice();
  }

  async text() {
    return new TextDecoder().decode(await this.#read());
  }

  async json() {
    return JSON.parse(new TextDecoder().decode(await this.#read()));
  }

  async blob() {
    const type = this.#headers.get("content-type")?.replace(/\s*;\s*/g, ";") ?? "";
    return new Blob([await this.#read()], { type });
  }

  async formData() {
    return decodeForm(await this.#read(), this.#headers.get("content-type") ?? "");
  }

  async #read() {
    return this.#body?.read() ?? new Uint8Array();
  }
}
