// Converts `FormData` to and from a body. The engine's own parser garbles files.

/**
 * @param {FormData} form
 * @returns {[Blob, string]}
 */
export function encodeForm(form) {
  const boundary = `----formdata-${Math.random().toString(36).slice(2)}${Math.random().toString(36).slice(2)}`;
  const withCrLf = (/** @type {string} */ text) => text.replace(/\r\n?|\n/g, "\r\n");
  const quoted = (/** @type {string} */ text) => `"${text.replace(/["\r\n]/g, encodeURIComponent)}"`;
  const parts = Array.from(form).flatMap(([name, value]) => {
    const head = `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(withCrLf(name))}`;
    if (typeof value === "string") return `${head}\r\n\r\n${withCrLf(value)}\r\n`;
    const type = value.type || "application/octet-stream";
    return [`${head}; filename=${quoted(value.name)}\r\nContent-Type: ${type}\r\n\r\n`, value, "\r\n"];
  });
  return [new Blob([...parts, `--${boundary}--\r\n`]), `multipart/form-data; boundary=${boundary}`];
}

/**
 * @param {Uint8Array<ArrayBuffer>} bytes
 * @param {string} type The body's `Content-Type`.
 */
export function decodeForm(bytes, type) {
  const form = new FormData();
  const utf8 = new TextDecoder();
  if (/^application\/x-www-form-urlencoded\b/i.test(type)) {
    for (const [name, value] of new URLSearchParams(utf8.decode(bytes))) form.append(name, value);
    return form;
  }
  const boundary = /^multipart\/form-data\b.*\bboundary="?([^";]+)/i.exec(type)?.[1];
  if (!boundary) throw new TypeError(`a body of type "${type}" is not a form`);

  // This has one character for each byte, so its positions are the body's.
  const text = new TextDecoder("latin1").decode(bytes);
  const delimiter = `\r\n--${boundary}`;
  let start = `\r\n${text}`.indexOf(delimiter) + delimiter.length - 2;
  while (!text.startsWith("--", start)) {
    const [headEnd, end] = [text.indexOf("\r\n\r\n", start), text.indexOf(delimiter, start)];
    const head = utf8.decode(bytes.subarray(start, headEnd));
    const [name, filename] = [/[; ]name="([^"]*)"/i, /[; ]filename="([^"]*)"/i].map((parameter) =>
      parameter.exec(head)?.[1]?.replace(/%(22|0D|0A)/g, decodeURIComponent),
    );
    if (headEnd < 0 || end < headEnd || name === undefined) throw new TypeError("the multipart body is malformed");
    const content = bytes.slice(headEnd + 4, end);
    const options = { type: /^content-type: *(.*)/im.exec(head)?.[1] ?? "text/plain" };
    form.append(name, filename === undefined ? utf8.decode(content) : new File([content], filename, options));
    start = end + delimiter.length;
  }
  return form;
}
