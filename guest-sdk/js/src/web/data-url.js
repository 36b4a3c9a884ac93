// Reads `data:` URLs, which `fetch` answers without the host.

/**
 * @param {string} url Without a fragment.
 * @returns {{ type: string, bytes: Uint8Array<ArrayBuffer> } | undefined} Nothing if the URL is malformed.
 */
export function readDataUrl(url) {
  const [, head, encoded = ""] = /^data:([^,]*),([^]*)$/.exec(url) ?? [];
  if (head === undefined) return undefined;
  let binary = encoded.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  const declared = head.trim().replace(/; *base64$/i, "");
  if (declared !== head.trim()) {
    try {
      binary = atob(binary);
    } catch {
      return undefined;
    }
  }
  const type = declared
    .replace(/^;/, "text/plain;")
    .replace(/; +/g, ";")
    .replace(/^[^;]*|;[^=;]*/g, (name) => name.toLowerCase());
  return {
    type: /^[^/;]+\/[^/;]/.test(type) ? type : "text/plain;charset=US-ASCII",
    bytes: Uint8Array.from(binary, (character) => character.charCodeAt(0)),
  };
}
