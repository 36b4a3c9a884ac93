// Applies a plain JSON Schema's `default` values to a tool's arguments.

/** @import { JsonSchema } from "../types/schema.js" */
/** @typedef {(value: unknown) => unknown} Fill */

/**
 * Returns a function that copies a value and adds the defaults found under `properties` and `items`.
 * Returns `undefined` for a schema with no defaults, so that its calls skip the copy.
 *
 * @param {JsonSchema | boolean | undefined} schema
 * @returns {Fill | undefined}
 */
export function compileDefaults(schema) {
  if (typeof schema !== "object" || schema === null) return undefined;
  const fillItem = schema.prefixItems ? undefined : compileDefaults(schema.items);
  const fields = Object.entries(schema.properties ?? {})
    .map(([key, field]) => ({ key, defaultJson: JSON.stringify(Object(field).default), fill: compileDefaults(field) }))
    .filter(({ defaultJson, fill }) => defaultJson !== undefined || fill);
  if (!fillItem && fields.length === 0) return undefined;

  return (value) => {
    if (Array.isArray(value)) return fillItem ? value.map(fillItem) : value;
    if (typeof value !== "object" || value === null) return value;
    const filled = new Map(Object.entries(value));
    for (const { key, defaultJson, fill } of fields) {
      // Parsed on each use, so that a tool that mutates its arguments cannot change the default.
      if (filled.get(key) === undefined && defaultJson !== undefined) filled.set(key, JSON.parse(defaultJson));
      if (fill && filled.has(key)) filled.set(key, fill(filled.get(key)));
    }
    return Object.fromEntries(filled);
  };
}
