// A script that compiles one plugin and exits. Its first argument is the addon's file.

import { createRequire } from "node:module";

createRequire(import.meta.url)(process.argv[2] ?? "").runCompileWorker();
