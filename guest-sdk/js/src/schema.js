// The two kinds of schema: what the host is told of each, and what each does to arguments.

import { compileDefaults } from "./defaults.js";
import { ToolError } from "./output.js";

/** @import { Issue, JsonSchema, LibrarySchema, Schema, Validation } from "../types/schema.js" */
/** @import { Run } from "./tool.js" */

/** A long list of issues costs the model tokens and tells it no more. */
const MAX_ISSUES = 10;

/** The keywords by which a schema speaks of keys outside its `properties`. */
const OTHER_KEYS = ["additionalProperties", "unevaluatedProperties", "allOf", "anyOf", "oneOf", "$ref"];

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
        `this ${vendor} schema cannot give a JSON Schema: use a library with Standard JSON Schema, such as zod 4.2 or later`,
      );
    }
    const { $schema: _dialect, ...converted } = jsonSchema[side]({ target: "draft-2020-12" });
    // Libraries drop an unknown key in silence. A model that misspells an argument should be told.
    const isOpen = "properties" in converted && !OTHER_KEYS.some((keyword) => keyword in converted);
    return side === "input" && isOpen ? { ...converted, additionalProperties: false } : converted;
  }
  if (typeof schema !== "object" || schema === null || Array.isArray(schema)) {
    throw new TypeError(`\`${side}\` is not a schema`);
  }
  if (Object.values({ ...schema, ...schema.properties }).some((part) => isFromLibrary(Object(part)))) {
    throw new TypeError(`\`${side}\` holds a library's schemas but is not one: wrap them, as in z.object({ ... })`);
  }
  return schema;
}

/**
 * Puts the schema's defaults, transforms and refinements in front of `run`. The host has already
 * checked all that JSON Schema can say.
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
      ? result.then((settled) => run(valueOf(settled), context))
      : run(valueOf(result), context);
  };
}

/** @param {Validation} result */
function valueOf(result) {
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
