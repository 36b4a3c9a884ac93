// `node check.js TOOLS` fails unless the native code of the packages in TOOLS loads. That code is in
// optional dependencies, so npm succeeds even if it skips one or cannot download it.

import { createRequire } from "node:module";
import { join, resolve } from "node:path";

import { importComponentizer } from "./engine.js";

const tools = resolve(process.argv[2] ?? ".");

try {
  await createRequire(join(tools, "package.json"))("esbuild").transform("");
  await importComponentizer(tools);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  console.error("help: npm may have skipped a native package; check its registry, os, cpu and libc, and build again");
  process.exitCode = 1;
}
