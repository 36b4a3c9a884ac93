// The public interface. `types/index.d.ts` documents it.

export { Output, ToolError } from "./output.js";
export { tool } from "./tool.js";
