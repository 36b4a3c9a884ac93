// Warms up schema libraries at build time. They compile a parser on first use, and every call starts
// in a new instance, so each call would repeat that work, at several times the cost of a small tool.

/** @import { JsonSchema, LibrarySchema } from "../types/schema.js" */

/** A value that is present but matches no type, so that no default, refinement or transform runs. */
const INVALID = Symbol("not an argument");

/**
 * Makes the library visit each part of `schema` once, before the build takes its snapshot.
 *
 * @param {LibrarySchema} schema
 * @param {JsonSchema} shape The same schema, as JSON Schema.
 */
export function warm(schema, shape) {
  for (const sample of samples(shape)) {
    // The result and any error are ignored: the point is to fill the library's caches.
    new Promise((resolve) => resolve(schema["~standard"].validate(sample))).catch(() => undefined);
  }
}

/**
 * Returns values that have the schema's structure and an invalid value at each leaf. There are
 * enough of them to enter each branch of each union.
 *
 * @param {JsonSchema | boolean | undefined} shape
 * @returns {unknown[]}
 */
function samples(shape) {
  if (typeof shape !== "object") return [INVALID];
  const branches = shape.anyOf ?? shape.oneOf;
  if (branches?.length) return branches.flatMap(samples);
  if (shape.items) return samples(shape.items).map((item) => [item]);
  const fields = Object.entries(shape.properties ?? {});
  if (fields.length === 0) return [INVALID];

  // A constant field may be the tag that selects a union's branch, so it keeps its valid value,
  // provided that another field can make the sample invalid.
  const canKeepTags = fields.some(([, field]) => Object(field).const === undefined);
  const columns = fields.map(([, field]) => {
    const tag = canKeepTags ? Object(field).const : undefined;
    return tag === undefined ? samples(field) : [tag];
  });
  const length = Math.max(...columns.map((column) => column.length));
  return Array.from({ length }, (_, row) =>
    Object.fromEntries(fields.map(([key], index) => [key, columns[index]?.[row] ?? columns[index]?.[0]])),
  );
}
