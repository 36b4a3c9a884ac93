// `node:module`.

import small from "../../node/small.js";
import { server } from "./link.js";

export default Object.assign(small.module, {
  createRequire: server.requireFrom,
  // These only tune Node.
  enableCompileCache: () => ({ status: 0 }),
  syncBuiltinESMExports: () => undefined,
});
