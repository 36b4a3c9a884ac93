// A plugin's `process.env`. The bundler includes this file only if the plugin uses it.

// @ts-expect-error Only a component has this module.
import { getEnvironment } from "wasi:cli/environment@0.2.12";

import { isLoading } from "./loading.js";

/** @type {Record<string, string> | undefined} */
let granted;

/** Empty at build time: packages read it as they load, and the build's own variables must stay out of the plugin. */
const variables = () => (isLoading() ? {} : (granted ??= Object.fromEntries(getEnvironment())));

const env = /* @__PURE__ */ new Proxy(
  {},
  {
    get: (_, key) => Reflect.get(variables(), key),
    set: (_, key, value) => Reflect.set(variables(), key, String(value)),
    has: (_, key) => Reflect.has(variables(), key),
    deleteProperty: (_, key) => Reflect.deleteProperty(variables(), key),
    ownKeys: () => Reflect.ownKeys(variables()),
    getOwnPropertyDescriptor: (_, key) => Reflect.getOwnPropertyDescriptor(variables(), key),
  },
);

export { env as "process.env" };
