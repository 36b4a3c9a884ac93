// Handles both kinds of schema, plain JSON Schema and a library's (such as zod's): converts them to
// JSON Schema for the host, and applies them to a call's arguments.

import { compileDefaults } from "./defaults.js";
import { ToolError } from "./output.js";

/** @import { Context } from "../types/index.js" */
/** @import { Issue, JsonSchema, LibrarySchema, Schema, Validation } from "../types/schema.js" */
/** @typedef {(args: unknown, context: Context) => unknown} Run A tool's function. */

/** The maximum number of validation issues in one error. More would cost the model tokens without helping it. */
const MAX_ISSUES = 10;

/** The keywords that can allow or restrict keys that are not in a schema's `properties`. */
const EXTRA_KEY_KEYWORDS = ["additionalProperties", "unevaluatedProperties", "allOf", "anyOf", "oneOf", "$ref"];

/**
 * @param {Schema} schema
 * @returns {schema is LibrarySchema}
 */
export function isFromLibrary(schema) {
  return schema?.["~standard"] !== undefined;
}

/**
 * @param {Schema} schema
 * @param {"input" | "output"} side
 * @returns {JsonSchema}
 */
export function toJsonSchema(schema, side) {
  if (isFromLibrary(schema)) {
    const { jsonSchema, vendor } = schema["~standard"];
    if (!jsonSchema) {
      throw new TypeError(
        `this ${vendor} schema cannot be converted to JSON Schema: use a library with Standard JSON Schema, such as zod 4.2 or later`,
      );
    }
    const { $schema: _dialect, ...converted } = jsonSchema[side]({ target: "draft-2020-12" });
    // Libraries silently drop unknown keys. Reject them, so that a model that misspells an argument gets an error.
    const isOpen = "properties" in converted && !EXTRA_KEY_KEYWORDS.some((keyword) => keyword in converted);
    return side === "input" && isOpen ? { ...converted, additionalProperties: false } : converted;
  }
  if (typeof schema !== "object" || schema === null || Array.isArray(schema)) {
    throw new TypeError(`\`${side}\` is not a schema`);
  }
  if (Object.values({ ...schema, ...schema.properties }).some((part) => isFromLibrary(Object(part)))) {
    throw new TypeError(
      `\`${side}\` is a plain object that contains a library's schemas: wrap them, as in z.object({ ... })`,
    );
  }
  return schema;
}

/**
 * Wraps `run` so that the schema's defaults, transforms and refinements apply first. The host has
 * already validated everything that JSON Schema can express.
 *
 * @param {Schema | undefined} schema
 * @param {Run} run
 * @returns {Run}
 */
export function withParsedArguments(schema, run) {
  if (schema === undefined) return run;
  if (!isFromLibrary(schema)) {
    const fill = compileDefaults(schema);
    return fill ? (args, context) => run(fill(args), context) : run;
  }
  const standard = schema["~standard"];
  return (args, context) => {
    const result = standard.validate(args);
    return result instanceof Promise
      ? result.then((settled) => run(valueOrThrow(settled), context))
      : run(valueOrThrow(result), context);
  };
}

/** @param {Validation} result */
function valueOrThrow(result) {
  if (!result.issues) return result.value;
  const listed = Array.from(result.issues).slice(0, MAX_ISSUES).map(describeIssue);
  if (result.issues.length > MAX_ISSUES) listed.push(`and ${result.issues.length - MAX_ISSUES} more`);
  throw new ToolError(`invalid arguments: ${listed.join("; ")}`);
}

/** @param {Issue} issue */
function describeIssue({ path = [], message }) {
  const keys = Array.from(path, (step) => String(typeof step === "object" ? step.key : step));
  return keys.length > 0 ? `${keys.join(".")}: ${message}` : message;
}
