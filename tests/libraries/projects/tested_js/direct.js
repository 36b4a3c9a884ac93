// A test that never reaches the sandbox.

import assert from "node:assert/strict";
import { test } from "node:test";

import { greet } from "./index.js";

test("calls the function", () => assert.equal(greet({ name: "Ada" }), "Hello, Ada!"));
