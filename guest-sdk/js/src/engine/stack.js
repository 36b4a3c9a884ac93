// Makes stack traces name the author's files and lines, instead of the bundle's.
//
// The build embeds a table of records, sorted by their position in the bundle. A record has four fields
// of four base-36 digits: the bundle's line, the column where the record starts, the index of the source
// file, and the line there. It is searched as it is, so a call that throws spends no time on decoding it.

/** @typedef {{ files: string[], records: string }} SourceLines */

const [RADIX, FIELD, RECORD] = [36, 4, 16];
const MAX_FIELD = RADIX ** FIELD - 1;

/** @param {number[]} fields */
export const encodeFields = (fields) =>
  fields.map((field) => Math.min(field, MAX_FIELD).toString(RADIX).padStart(FIELD, "0")).join("");

/**
 * @param {string} stack
 * @param {SourceLines} table
 */
function mapStack(stack, { files, records }) {
  // The engine names a function after those around it, which begin with the bundle's and the module's.
  const named = stack.replace(/__toolcribBundle\/(.*?\.[cm]?[jt]sx?(\/|(?=@)))?/g, "");
  return named.replace(/(?<=@)\/?plugin\.js:(\d+):(\d+)$/gm, (location, line, column) => {
    const position = encodeFields([Number(line), Number(column)]);
    // Finds the number of records that start at or before the position.
    let [low, high] = [0, records.length / RECORD];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (records.slice(middle * RECORD, middle * RECORD + 2 * FIELD) <= position) low = middle + 1;
      else high = middle;
    }
    const record = records.slice((low - 1) * RECORD, low * RECORD);
    const field = (/** @type {number} */ index) => parseInt(record.slice(index * FIELD, (index + 1) * FIELD), RADIX);
    return field(0) === Number(line) ? `${files[field(2)]}:${field(3)}` : location;
  });
}

/**
 * Maps every `error.stack` when it is read. SpiderMonkey computes that property in a getter that all
 * errors inherit, except where a library has called `Error.captureStackTrace`.
 *
 * @param {typeof globalThis} global
 */
export function mapStacks(global) {
  const inherited = Object.getOwnPropertyDescriptor(global.Error.prototype, "stack");
  const original = inherited?.get;
  if (!original) return;
  const mapped = (/** @type {string} */ stack) => {
    const table = Reflect.get(global, "__toolcribSourceLines");
    return table ? mapStack(stack, table) : stack;
  };
  Object.defineProperty(global.Error.prototype, "stack", {
    ...inherited,
    get() {
      return mapped(original.call(this));
    },
  });

  const capture = global.Error.captureStackTrace;
  global.Error.captureStackTrace = function captureStackTrace(target, above) {
    capture(target, above ?? captureStackTrace);
    const stack = Reflect.get(target, "stack");
    Object.defineProperty(target, "stack", { ...inherited, get: () => mapped(stack) });
  };
}
