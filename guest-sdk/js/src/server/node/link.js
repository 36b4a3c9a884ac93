/** What the client gives this copy of the server's modules. */
export const server = /** @type {import("../types.js").ServerLink} */ (__toolcrib.server);
