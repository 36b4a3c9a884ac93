// The bundler imports this file wherever code uses its export as a global, and leaves it out otherwise.

import buffer from "../buffer.js";

export const { Buffer } = buffer;
