// What `process.env` stands for in a plugin. A bundle that never names it leaves this out.

// @ts-expect-error Only a component has this module.
import { getEnvironment } from "wasi:cli/environment@0.2.12";

import { isLoading } from "./loading.js";

/** @type {Record<string, string> | undefined} */
let granted;

/** Empty while loading: packages read it then, and the build's own variables must stay out of a plugin. */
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
