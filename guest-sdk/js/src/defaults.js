// A plain JSON Schema's `default` values.

/** @import { JsonSchema } from "../types/schema.js" */
/** @typedef {(value: unknown) => unknown} Fill */

/**
 * A function that copies a value and adds the defaults under `properties` and `items`. A schema
 * with none gets no function, so its calls pay nothing.
 *
 * @param {JsonSchema | boolean | undefined} schema
 * @returns {Fill | undefined}
 */
export function compileDefaults(schema) {
  if (typeof schema !== "object" || schema === null) return undefined;
  const fillItem = schema.prefixItems ? undefined : compileDefaults(schema.items);
  const fields = Object.entries(schema.properties ?? {})
    .map(([key, field]) => ({ key, fallback: JSON.stringify(Object(field).default), fill: compileDefaults(field) }))
    .filter(({ fallback, fill }) => fallback !== undefined || fill);
  if (!fillItem && fields.length === 0) return undefined;

  return (value) => {
    if (Array.isArray(value)) return fillItem ? value.map(fillItem) : value;
    if (typeof value !== "object" || value === null) return value;
    const filled = new Map(Object.entries(value));
    for (const { key, fallback, fill } of fields) {
      // Parsed anew each time, so that a tool which changes its arguments cannot change the default.
      if (filled.get(key) === undefined && fallback !== undefined) filled.set(key, JSON.parse(fallback));
      if (fill && filled.has(key)) filled.set(key, fill(filled.get(key)));
    }
    return Object.fromEntries(filled);
  };
}
