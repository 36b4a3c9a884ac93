// Gives scripts their globals. This runs during the build, so a call pays nothing for it.

import process from "node:process";

import { attach } from "./attachments.js";
import { declareTools } from "./declarations.js";
import { requireModule } from "./modules.js";
import { trackPending } from "./pending.js";
import { scriptConsole, write } from "./printing.js";
import { loadSaved, replaceSaved } from "./saved.js";
import { ToolError, createTools } from "./tools.js";

/**
 * @param {object} script
 * @param {() => import("toolcrib").Context} script.context
 * @param {(error: unknown) => void} script.fail
 * @param {(code: unknown) => never} script.exit
 */
export function installGlobals({ context, fail, exit }) {
  const host = () => context().tools;
  const module = { exports: {} };
  trackPending(fail);
  Object.assign(console, scriptConsole);
  Object.assign(globalThis, {
    tools: createTools(host),
    ToolError,
    attach,
    /** @type {(query: string, limit?: number) => string} */
    searchTools: (query, limit) => declareTools(host(), host().search(query, limit)),
    /** @param {(string | string[])[]} names */
    describeTool: (...names) => declareTools(host(), names.length > 0 ? names.flat().map(String) : host().names()),
    require: Object.assign(requireModule, { main: module }),
    module,
    exports: module.exports,
    global: globalThis,
  });
  Object.defineProperty(globalThis, "saved", {
    get: () => loadSaved(context()).values,
    set(values) {
      replaceSaved(context(), values);
    },
    configurable: true,
  });

  process.exit = exit;
  for (const stream of [process.stdout, process.stderr]) {
    /** @type {(chunk: string | Uint8Array, ...rest: unknown[]) => boolean} */
    stream.write = (chunk, ...rest) => {
      write(typeof chunk === "string" ? chunk : new TextDecoder().decode(chunk));
      const callback = rest.at(-1);
      if (typeof callback === "function") queueMicrotask(() => callback());
      return true;
    };
  }
}
