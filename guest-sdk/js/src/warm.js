// Schema libraries compile a parser on first use. Left to a call, that would be every call, and
// would cost several times what a small tool does.

/** @import { JsonSchema, LibrarySchema } from "../types/schema.js" */

/** No type accepts this and it is not absent, so no default, refinement or transform runs. */
const WRONG = Symbol("not an argument");

/**
 * Makes the library visit each part of `schema` once, before the snapshot.
 *
 * @param {LibrarySchema} schema
 * @param {JsonSchema} shape The same schema, as JSON Schema.
 */
export function warm(schema, shape) {
  for (const sample of samples(shape)) {
    // Whatever comes of it, only the work that the library has kept matters.
    new Promise((resolve) => resolve(schema["~standard"].validate(sample))).catch(() => undefined);
  }
}

/**
 * Values with the schema's nesting and a wrong value at each leaf: enough of them to enter each
 * branch of each union.
 *
 * @param {JsonSchema | boolean | undefined} shape
 * @returns {unknown[]}
 */
function samples(shape) {
  if (typeof shape !== "object") return [WRONG];
  const branches = shape.anyOf ?? shape.oneOf;
  if (branches?.length) return branches.flatMap(samples);
  if (shape.items) return samples(shape.items).map((item) => [item]);
  const fields = Object.entries(shape.properties ?? {});
  if (fields.length === 0) return [WRONG];

  // A constant stays right while another field can be wrong, since it may be a union's tag.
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
