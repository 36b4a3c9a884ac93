// The parts of the binding that differ between systems. It needs no other package, and runs on each of them.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { ENDLESS, open, scratch } from "./support.js";

test("a plugin compiles, traps and stops inside this process", async (t) => {
  const folder = scratch("misbehaving");
  const registry = await open(t, folder, { config: ENDLESS, cacheDir: join(folder, "cache") });
  await assert.rejects(registry.call("spin", {}, { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
  for (const tool of ["panic", "recurse"]) await assert.rejects(registry.call(tool), { kind: "trap" });
  assert.deepEqual((await registry.call("increment", { scope: "plugin" })).data, { count: 1 });
});
