// Converts a script's values to JSON. `JSON.stringify` alone would make `{}` of a Map and `null` of NaN.

/** The host's parser allows 128 levels, some of which its own wrappers take. A cycle reaches this too. */
const MAX_DEPTH = 100;

/** @type {(text: string) => object} */
const rawJSON = Reflect.get(JSON, "rawJSON");

// The host keeps integers of up to 64 bits, and would round a larger one.
Object.defineProperty(BigInt.prototype, "toJSON", {
  /** @this {bigint} */
  value() {
    return this >= -(2n ** 63n) && this < 2n ** 64n ? rawJSON(String(this)) : String(this);
  },
  writable: true,
  configurable: true,
});

export class NotJson extends TypeError {
  /** The keys that lead to the value. @type {(string | number)[]} */
  path = [];

  /** @param {string} root What the script calls the outermost value. */
  explain(root) {
    const steps = this.path.slice(0, 8).map((key) => `[${JSON.stringify(key)}]`);
    return new TypeError(`${root}${steps.join("")} is not a JSON value: it is ${this.message}`);
  }
}

/**
 * Returns a copy that `JSON.stringify` encodes without loss.
 *
 * @param {unknown} value
 * @param {boolean} isStrict Refuses what would be read back as another type, such as a Set or a Date.
 * @returns {unknown}
 * @throws {NotJson}
 */
export function toJson(value, isStrict = false, depth = 0) {
  switch (typeof value) {
    case "string":
      return value.toWellFormed();
    case "number":
      if (!Number.isFinite(value)) throw new NotJson(String(value));
      return value;
    case "function":
    case "symbol":
      throw new NotJson(`a ${typeof value}`);
    case "object":
      if (depth === MAX_DEPTH) throw new NotJson(`circular, or nested more than ${MAX_DEPTH} deep`);
      return value && objectToJson(value, isStrict, depth + 1);
    default:
      return value;
  }
}

/**
 * @param {Record<string, any>} value
 * @param {boolean} isStrict
 * @param {number} depth
 */
function objectToJson(value, isStrict, depth) {
  const keys = Array.isArray(value) ? undefined : Object.keys(value);
  const prototype = Object.getPrototypeOf(value);
  if (keys && prototype !== Object.prototype && prototype !== null) {
    const simpler = isStrict ? value : simplify(value);
    if (simpler !== value) return toJson(simpler, false, depth);
    // An instance of the script's own class is its fields. A built-in one, such as a promise, hides its content.
    if (isStrict || Object.prototype.toString.call(value) !== "[object Object]") {
      throw new NotJson(`an instance of ${value.constructor?.name}`);
    }
  } else if (typeof value.toJSON === "function") {
    return toJson(value.toJSON(), isStrict, depth);
  }

  const copy = keys ? Object.create(null) : [];
  const length = keys ? keys.length : value.length;
  for (let index = 0; index < length; index++) {
    const key = keys ? /** @type {string} */ (keys[index]) : index;
    try {
      copy[typeof key === "string" ? key.toWellFormed() : key] = toJson(value[key], isStrict, depth);
    } catch (error) {
      if (error instanceof NotJson) error.path.unshift(key);
      throw error;
    }
  }
  return copy;
}

/** @param {Record<string, any>} value */
function simplify(value) {
  // `Promise.allSettled` puts errors in a result.
  if (value instanceof Error) return { name: value.name, message: value.message, ...Object(value) };
  if (value instanceof Map) {
    const keys = [...value.keys()];
    const canBeKeys = keys.every((key) => Object(key) !== key) && new Set(keys.map(String)).size === keys.length;
    return canBeKeys ? Object.fromEntries(value) : [...value];
  }
  if (value instanceof Set || (ArrayBuffer.isView(value) && Symbol.iterator in value)) {
    return Array.from(/** @type {Iterable<unknown>} */ (value));
  }
  return typeof value.toJSON === "function" ? value.toJSON() : value;
}

/**
 * Reads what `toJson` and `JSON.stringify` wrote.
 * @param {string} text
 */
export function fromJson(text) {
  if (!/[^.\d]\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, /** @type {{ source?: string }} */ { source = "" } = {}) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value,
  );
}
