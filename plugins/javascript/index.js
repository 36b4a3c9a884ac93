// `run_javascript`. Each call has an instance of its own, so the state in these modules belongs to one script.

import { tool } from "toolcrib";

import "./locales.js";
import { packages } from "./packages.js";
import { run } from "./run.js";
import "./warm.js";

const names = Object.keys(packages);

export const run_javascript = tool(
  {
    description:
      "Runs JavaScript (not TypeScript) with top-level await, and returns the last expression and console output. " +
      "`await tools.NAME({...})` calls a tool and gives its data, or else its text; a failure throws ToolError " +
      "(.kind, .message, .data). Await every call; Promise.all runs them at once. Object.keys(tools) lists tools; " +
      "searchTools(query) and describeTool(...names) give their types. Only JSON values in the object `saved` " +
      "last until the next script. attach(bytesOrText, mimeType, name) returns a file. " +
      "fetch and node:fs reach only what is granted." +
      (names.length > 0 ? ` Packages: ${names.join(", ")}.` : ""),
    input: {
      type: "object",
      properties: { code: { type: "string" } },
      required: ["code"],
      additionalProperties: false,
    },
    capabilities: ["script"],
  },
  ({ code }, context) => run(code, context),
);
