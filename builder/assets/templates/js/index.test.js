import assert from "node:assert/strict";
import { test } from "node:test";

import { TestHost } from "toolcrib/testing";

import { greet } from "./index.js";

// Under `toolcrib test`, a `TestHost` calls the built plugin in the real sandbox.
test("greets by name", async () => {
  const { message } = await new TestHost().call(greet, { name: "Ada" });
  assert.equal(message, "Hello, Ada!");
});
