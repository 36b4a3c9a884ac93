// The bundler imports the files of this folder wherever code uses one of their exports as a global.

import buffer from "../buffer.js";

const { Buffer } = buffer;

export { Buffer, Buffer as "globalThis.Buffer" };
