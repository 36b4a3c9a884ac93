// The engine's `fetch` discards the host's reason for a failure, and says only "NetworkError".

/**
 * Wraps `fetch` to replace "NetworkError" with a message that a model can act on.
 *
 * @param {typeof fetch} send
 * @returns {typeof fetch}
 */
export function explainFailures(send) {
  return async function fetch(input, init) {
    try {
      return await send(input, init);
    } catch (cause) {
      if (!(cause instanceof TypeError && cause.message.startsWith("NetworkError"))) throw cause;
      // The path and the query may contain a secret, so the message has only the origin.
      const { origin } = new URL(input instanceof Request ? input.url : String(input));
      const reason = "the request failed, or was denied because this plugin is not allowed to make it";
      throw new TypeError(`cannot fetch ${origin}: ${reason}`, { cause });
    }
  };
}
