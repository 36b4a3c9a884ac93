// A plugin's `process.env`. At build time it is empty, so that the build's own variables stay out of
// the plugin, and it records what is read.

// @ts-expect-error Only a component has this module.
import { getEnvironment } from "wasi:cli/environment@0.2.12";

import { loading } from "./loading.js";

/** @type {Record<string, string> | undefined} */
let granted;

export const grantedVariables = () => (granted ??= Object.setPrototypeOf(Object.fromEntries(getEnvironment()), null));

/** The variables that this call has read and does not have. @type {Set<string>} */
export const unsetVariables = new Set();

/** @param {string | symbol} name */
function read(name) {
  if (typeof name !== "string") return undefined;
  const { isActive, trace } = loading;
  if (isActive) return trace.read(name);
  if (name in trace.written) return trace.written[name];
  const value = grantedVariables()[name];
  if (value === undefined) unsetVariables.add(name);
  return value;
}

/** @param {string | symbol} name @param {string | undefined} value */
function write(name, value) {
  if (loading.isActive) loading.trace.markModule();
  return Reflect.set(loading.trace.written, name, value);
}

function list() {
  const { isActive, trace } = loading;
  const names = isActive ? trace.list() : Object.keys({ ...grantedVariables(), ...trace.written });
  return [...new Set(names)].filter((name) => read(name) !== undefined);
}

/** @type {Record<string, string | undefined>} */
export const env = new Proxy(
  {},
  {
    get: (inherited, name) => Reflect.get(inherited, name) ?? read(name),
    set: (_, name, value) => write(name, String(value)),
    defineProperty: (_, name, { value }) => write(name, String(value)),
    has: (_, name) => read(name) !== undefined,
    deleteProperty: (_, name) => write(name, undefined),
    ownKeys: list,
    getOwnPropertyDescriptor(_, name) {
      const value = read(name);
      return value === undefined ? undefined : { value, writable: true, enumerable: true, configurable: true };
    },
  },
);
