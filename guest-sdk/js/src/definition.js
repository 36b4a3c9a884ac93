// Converts a tool's options to the definition that the host receives.

import { toJsonSchema } from "./schema.js";

/** @import { JsonSchema, ToolOptions, Traits } from "../types/index.js" */
/** @import { Definition } from "../types/testing.js" */

/**
 * The host's name for each trait option.
 * @type {Record<Exclude<keyof Traits, "needs" | "extra">, string>}
 */
const TRAITS = {
  readOnly: "read_only",
  destructive: "destructive",
  idempotent: "idempotent",
  capabilities: "capabilities",
  promptInstruction: "prompt_instruction",
  routingHint: "routing_hint",
  antiPatterns: "anti_patterns",
  parallelWith: "parallel_with",
  isCore: "is_core",
  noCache: "no_cache",
  cacheKeyArgs: "cache_key_args",
  sequentialOnly: "sequential_only",
  dependsOn: "depends_on",
  deprecated: "deprecated",
  disabled: "disabled",
  skipContextChunk: "skip_context_chunk",
  persistContext: "persist_context",
};

const NO_ARGUMENTS = { type: "object", properties: {}, additionalProperties: false };

/** Maps other SDKs' option names to ours, so that an error can suggest the right one. */
const OPTION_SUGGESTIONS = new Map([
  ["schema", "input"],
  ["parameters", "input"],
  ["inputSchema", "input"],
  ["outputSchema", "output"],
]);

/**
 * @param {string} name
 * @param {ToolOptions} options
 * @returns {Definition}
 */
export function define(name, options) {
  const { name: _name, description, input, output, hidden, needs, extra, ...traits } = options;
  if (typeof description !== "string" || description.trim() === "") {
    throw new TypeError("it has no `description`, which a model needs in order to choose it");
  }
  const schema = withObjectRoot(toJsonSchema(input ?? NO_ARGUMENTS, "input"));

  /** @type {Record<string, unknown>} */
  const metadata = { ...extra };
  for (const [key, value] of Object.entries(traits)) {
    const trait = traitName(key);
    if (value !== undefined) metadata[trait] = value;
  }
  if (needs) {
    const secrets = needs.secrets?.map(({ fromEnv, ...rest }) => ({ from_env: fromEnv, ...rest }));
    metadata.needs = secrets ? { ...needs, secrets } : needs;
  }
  if (output !== undefined) metadata.output_schema = toJsonSchema(output, "output");
  if (hidden?.length) metadata.model_schema = withoutHidden(schema, hidden);
  return { name, description, schema, metadata };
}

/** @param {string} option */
function traitName(option) {
  const known = Object.entries(TRAITS);
  const trait = known.find(([key]) => key === option);
  if (trait) return trait[1];
  const suggestion = OPTION_SUGGESTIONS.get(option) ?? known.find(([, name]) => name === option)?.[0];
  const advice = suggestion ? `write \`${suggestion}\`` : "a trait of your own goes in `extra`";
  throw new TypeError(`\`${option}\` is not an option: ${advice}`);
}

/** @param {JsonSchema} schema */
function withObjectRoot(schema) {
  if (schema.type === "object") return schema;
  // Some object schemas, such as a union of objects, have no top-level `type`.
  if (schema.type === undefined && ["properties", "anyOf", "oneOf", "allOf", "$ref"].some((key) => key in schema)) {
    return { type: "object", ...schema };
  }
  throw new TypeError("`input` must describe an object, with a property for each argument");
}

/**
 * @param {JsonSchema} schema
 * @param {readonly string[]} hidden
 */
function withoutHidden(schema, hidden) {
  const { properties = {}, required } = schema;
  const unknown = hidden.find((name) => !Object.hasOwn(properties, name));
  if (unknown !== undefined) throw new TypeError(`\`hidden\` names \`${unknown}\`, which is not an argument`);
  return {
    ...schema,
    properties: Object.fromEntries(Object.entries(properties).filter(([name]) => !hidden.includes(name))),
    ...(required && { required: required.filter((name) => !hidden.includes(name)) }),
  };
}
