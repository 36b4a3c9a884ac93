import Ajv from "ajv";
import { tool } from "toolcrib";

const ajv = new Ajv({ allErrors: true, useDefaults: true, coerceTypes: true });

export const run = tool(
  { description: "Compiles a schema with references, and applies defaults and coercion." },
  () => {
    const line = {
      type: "object",
      properties: {
        sku: { type: "string", pattern: "^\\p{Lu}{3}-\\d+$" },
        count: { type: "integer", minimum: 1, default: 1 },
      },
    };
    const validate = ajv.compile({
      type: "object",
      definitions: { line },
      properties: { lines: { type: "array", items: { $ref: "#/definitions/line" } } },
      required: ["customer"],
      additionalProperties: false,
    });
    const order = { lines: [{ sku: "ÄBC-1" }, { sku: "abc", count: "0" }], extra: true };
    return { valid: validate(order), errors: validate.errors, order };
  },
);
