// The names that the packages have been released with.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { REPOSITORY } from "./support.js";

test("every released export and method is still there", async () => {
  const lines = readFileSync(join(REPOSITORY, "tests/compat/node-api.txt"), "utf8").trim().split("\n");
  assert.ok(lines.length > 40);
  for (const line of lines) {
    const [module, path] = line.split(":");
    const keys = path.split(".");
    const last = keys.pop();
    assert.ok(last in keys.reduce((owner, key) => owner[key], await import(module)), line);
  }
});
