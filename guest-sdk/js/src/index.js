// The public interface. `types/index.d.ts` documents it.

export { CallError } from "./calls.js";
export { Output, ToolError } from "./output.js";
export { tool } from "./tool.js";
