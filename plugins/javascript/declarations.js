// Writes tools as TypeScript declarations. A schema comes from another plugin or server, so it may be anything.

/** @import { ToolDescription, Tools } from "toolcrib" */

const MAX_TOOLS = 50;
/** The maximum number of subschemas that are read in one schema. References can multiply a small schema. */
const MAX_PARTS = 500;
const MAX_DEPTH = 12;
const MAX_CHOICES = 50;
const MAX_COMMENT_LENGTH = 1000;
/** The maximum length of a property's name or of a literal. */
const MAX_LITERAL_LENGTH = 200;

const SIMPLE_TYPES = new Map([
  ["string", "string"],
  ["number", "number"],
  ["integer", "number"],
  ["boolean", "boolean"],
  ["null", "null"],
]);
const NOTED_KEYWORDS = ["default", "format", "minimum", "maximum", "pattern"];
const MACHINE_TYPE = /^(u?int\d*|float|double)$/;

/**
 * @param {Tools} tools
 * @param {string[]} names
 */
export function declareTools(tools, names) {
  if (names.length === 0) return tools.names().length > 0 ? "// No tool matches." : "// This script can call no tools.";
  const members = names.slice(0, MAX_TOOLS).map((name) => {
    const tool = tools.describe(name);
    if (tool) return declareTool(tool);
    const similar = tools.search(name, 3);
    return `  // There is no tool ${quoted(name)}.${similar.length > 0 ? ` Similar: ${similar.join(", ")}.` : ""}\n`;
  });
  if (names.length > MAX_TOOLS) members.push(`  // ${names.length - MAX_TOOLS} more tools are left out.\n`);
  return `declare const tools: {\n${members.join("")}};`;
}

/** @param {ToolDescription} tool */
function declareTool({ name, description, schema, traits }) {
  const args = new TypeWriter(schema).type(schema, "  ");
  const result = new TypeWriter(traits.output_schema).type(traits.output_schema, "  ");
  const isOptional = !["required", "$ref", "allOf", "anyOf", "oneOf"].some((key) => Object(schema)[key]?.length > 0);
  const parameter = args === "{}" ? "" : `args${isOptional ? "?" : ""}: ${args}`;
  // Unquoted, `new` would declare a constructor.
  return `${comment(description, "  ")}  ${name === "new" ? '"new"' : keyOf(name)}(${parameter}): Promise<${result}>;\n`;
}

class TypeWriter {
  #root;
  #partsLeft = MAX_PARTS;
  /** The schemas that enclose the current one. @type {object[]} */
  #open = [];

  /** @param {unknown} root */
  constructor(root) {
    this.#root = root;
  }

  /**
   * @param {unknown} schema
   * @param {string} indent
   * @returns {string}
   */
  type(schema, indent) {
    if (this.#partsLeft-- <= 0) return "unknown";
    if (schema === false) return "never";
    if (!isObject(schema) || this.#open.length === MAX_DEPTH) return "unknown";
    if (this.#open.includes(schema)) return "unknown /* recursive */";
    this.#open.push(schema);
    const parts = [
      this.#own(schema, indent),
      typeof schema.$ref === "string" ? this.type(this.#resolve(schema.$ref), indent) : "unknown",
      union(this.#each(schema.anyOf ?? schema.oneOf, indent)),
      ...this.#each(schema.allOf, indent),
    ].filter((part) => part !== "unknown");
    this.#open.pop();
    const type = parts.length > 1 ? parts.map(grouped).join(" & ") : (parts[0] ?? "unknown");
    return schema.nullable === true ? union([type, "null"]) : type;
  }

  /** @param {unknown} schemas @param {string} indent */
  #each(schemas, indent) {
    if (!Array.isArray(schemas)) return [];
    const types = schemas.slice(0, MAX_CHOICES).map((schema) => this.type(schema, indent));
    return schemas.length > MAX_CHOICES ? [...types, "unknown"] : types;
  }

  /** @param {Record<string, unknown>} schema @param {string} indent */
  #own(schema, indent) {
    if ("const" in schema) return literal(schema.const);
    if (Array.isArray(schema.enum)) {
      const more = schema.enum.length - MAX_CHOICES;
      return union(schema.enum.slice(0, MAX_CHOICES).map(literal)) + (more > 0 ? ` /* and ${more} more */` : "");
    }
    const implied = schema.properties ? "object" : (schema.items ?? schema.prefixItems) ? "array" : [];
    const types = [...new Set([schema.type ?? implied].flat().slice(0, MAX_CHOICES))].map((type) => {
      if (type === "object") return this.#object(schema, indent);
      if (type === "array") return this.#array(schema, indent);
      return (typeof type === "string" && SIMPLE_TYPES.get(type)) || "unknown";
    });
    return union(types);
  }

  /** @param {Record<string, unknown>} schema @param {string} indent */
  #array({ items, prefixItems = items }, indent) {
    if (Array.isArray(prefixItems)) return `[${this.#each(prefixItems, indent).join(", ")}]`;
    return `${grouped(this.type(items, indent))}[]`;
  }

  /** @param {Record<string, unknown>} schema @param {string} indent */
  #object({ properties, required, additionalProperties: others }, indent) {
    const fields = isObject(properties) ? Object.entries(properties) : [];
    if (fields.length === 0) return others === false ? "{}" : `Record<string, ${this.type(others, indent)}>`;
    const inner = `${indent}  `;
    let members = "";
    for (const [index, [name, field]] of fields.entries()) {
      if (this.#partsLeft <= 0) {
        members += `${inner}// ${fields.length - index} more properties are left out.\n`;
        break;
      }
      const mark = Array.isArray(required) && required.includes(name) ? "" : "?";
      members += `${comment(notesOn(field), inner)}${inner}${keyOf(name)}${mark}: ${this.type(field, inner)};\n`;
    }
    if (isObject(others)) members += `${inner}[key: string]: unknown;\n`;
    return `{\n${members}${indent}}`;
  }

  /** @param {string} reference Only a pointer into the same schema is followed. */
  #resolve(reference) {
    const [start, ...steps] = reference.split("/", 100);
    let found = start === "#" ? this.#root : undefined;
    for (const step of steps) {
      const key = percentDecoded(step).replaceAll("~1", "/").replaceAll("~0", "~");
      found = Object.hasOwn(Object(found), key) ? Object(found)[key] : undefined;
    }
    return found;
  }
}

/** @type {(value: unknown) => value is Record<string, unknown>} */
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** @param {string[]} types */
const union = (types) =>
  types.length === 0 || types.includes("unknown") ? "unknown" : [...new Set(types)].join(" | ");

/** @param {string} type */
const grouped = (type) => (type.includes(" | ") || type.includes(" & ") ? `(${type})` : type);

/** @param {string} name */
const keyOf = (name) => (name.length <= MAX_LITERAL_LENGTH && /^[A-Za-z_$][\w$]*$/.test(name) ? name : quoted(name));

/** JSON leaves these two line ends as they are. @param {string} json */
const onOneLine = (json) => json.replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029");

/** @param {string} text */
const quoted = (text) => onOneLine(JSON.stringify(cut(text, MAX_LITERAL_LENGTH)));

/** @param {unknown} value */
function literal(value) {
  const json = JSON.stringify(value);
  return json.length <= MAX_LITERAL_LENGTH ? onOneLine(json) : typeof value === "string" ? "string" : "unknown";
}

/** @param {string} text @param {number} length */
const cut = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);

/** @param {string} text */
function percentDecoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** What a type cannot say. @param {unknown} schema */
function notesOn(schema) {
  if (!isObject(schema)) return "";
  // Generators give every number the name and bounds of its machine type, which tell a model nothing.
  const isNoise = (/** @type {unknown} */ value) =>
    typeof value === "number" ? Math.abs(value) > 2 ** 52 : typeof value === "string" && MACHINE_TYPE.test(value);
  const keywords = NOTED_KEYWORDS.filter((key) => key in schema && (key === "default" || !isNoise(schema[key])));
  const tags = keywords.map((key) => `@${key} ${cut(JSON.stringify(schema[key]), MAX_LITERAL_LENGTH)}`);
  return [typeof schema.description === "string" ? schema.description : "", ...tags].join(" ");
}

/** @param {string} text @param {string} indent */
function comment(text, indent) {
  const line = cut(text, MAX_COMMENT_LENGTH).replace(/\s+/g, " ").trim().replaceAll("*/", "*\\/");
  return line === "" ? "" : `${indent}/** ${line} */\n`;
}
