import type { loading } from "./loading.js";

/** What the engine's part of the SDK, which is loaded once, shares with one copy of the bundle's modules. */
export interface Link {
  /** Wraps the function that loads a module. The only key of `definition` is the module's path. */
  track(definition: object, load: () => unknown): () => unknown;
  env: Record<string, string | undefined>;
  loading: typeof loading;
  /** Only in a plugin that is built from an MCP server. */
  server?: import("../server/types.js").ServerLink;
  /** The bundle sets these. A server has `node` and `modules` in place of `sdk`. */
  node(): { input(line: string): void };
  modules(): import("../server/types.js").ModuleTable;
  sdk(): Promise<typeof import("./exports.js")>;
  main(): Promise<object>;
}

declare global {
  /** The parameter of the function that contains the bundle. */
  const __toolcrib: Link;
}
