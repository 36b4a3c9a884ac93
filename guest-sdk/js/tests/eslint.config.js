// The ESLint configuration for all JavaScript and TypeScript in the repository. `scripts/check-js` runs it.

import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

/** Code that ends up in a plugin has a web worker's globals, and none of Node's. */
const IN_A_PLUGIN = [
  "guest-sdk/js/src/**",
  "plugins/**",
  "builder/assets/**",
  "tests/fixtures/*/js/**",
  "bench/guests/**",
];

export default defineConfig(
  js.configs.recommended,
  typescript.configs.recommended,
  { files: IN_A_PLUGIN.map((folder) => `${folder}/*.js`), languageOptions: { globals: globals.worker } },
  { ignores: IN_A_PLUGIN, languageOptions: { globals: globals.node } },
  {
    // The bundler supplies these names, and `require` loads a module only if it is needed.
    files: ["guest-sdk/js/src/{files,node,server}/**"],
    languageOptions: {
      globals: { __toolcrib: false, __toolcribHasNodeGlobals: false, __toolcribIsForNode: false, require: false },
    },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
  {
    // The bundler resolves `require`, which gives a script each module in the form that Node would.
    files: ["plugins/javascript/{modules,packages}.js"],
    languageOptions: { globals: { require: false } },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
  {
    // The server that a test bundles gets `require` from the bundler's banner.
    files: ["**/*.cjs", "tests/servers/own/js_sdks/high2.mjs"],
    languageOptions: { globals: globals.commonjs },
    rules: { "@typescript-eslint/no-require-imports": "off" },
  },
  {
    rules: {
      eqeqeq: "error",
      "prefer-const": ["error", { destructuring: "all" }],
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
    },
  },
);
