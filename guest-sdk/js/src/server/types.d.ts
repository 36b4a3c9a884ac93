import type { JsonSchema } from "../../types/schema.js";
import type { createFiles } from "../files/files.js";
import type { Connection } from "./connection.js";
import type { createModules } from "./modules.js";

/** The `server.json` that `toolcrib build` writes. */
export interface Request {
  name: string;
  package: string | null;
  entry: string | null;
  arguments: string[];
  variables: Record<string, string>;
  placeholder_prefix: string;
  secret_endings: string[];
}

/** What the toolchain gives one attempt to start the server. */
export interface Settings extends Request {
  /** Made-up values for variables without which the start fails. */
  guesses: Record<string, string>;
  /** What `crypto.randomUUID` returns during the start. */
  uuids: string[];
  warmsUp: boolean;
}

/** What the toolchain found in the project. Each path is relative to it. */
export interface Contents {
  main: string;
  /** The folder of the server's own package. */
  home: string;
  /** Each file's bytes in base64, or null for a file that was left out. */
  files: Record<string, string | null>;
  nativePackages: string[];
}

/** What an attempt tells the toolchain. */
export interface Report {
  failure?: string;
  /** The server acts on each request, to send analytics for example, so it must be started again without a warm-up. */
  warmUpHadEffects?: boolean;
  /** The end of what the server wrote. */
  stderr: string;
  /** The variables that the start read, and those of them that it read outside a library's top level. */
  read: string[];
  readByOwnCode: string[];
  listedVariables: boolean;
  guessed: string[];
  refused: string[];
  triedToListen: boolean;
  usedNetwork: boolean;
  hasBackgroundTimer: boolean;
  /** Why no call can use the snapshot. It continues "because its start". */
  restartCause: string | undefined;
}

/** A tool as `tools/list` has it. */
export interface Tool {
  name: string;
  description?: string;
  inputSchema?: JsonSchema;
  outputSchema?: JsonSchema;
  annotations?: { readOnlyHint?: boolean };
}

/** A JSON-RPC response, without its id. */
export type Answer =
  | { result: Record<string, unknown>; error?: undefined }
  | { error: { code: number; message: string }; result?: undefined };

/** The modules that can be loaded by name at run time. `toolchain/server/requires.js` makes it. */
export interface ModuleTable {
  builtins: Record<string, (() => unknown) | undefined>;
  /** By path. The function for an ES module returns a promise. */
  scripts: Record<string, (() => unknown) | undefined>;
  /** By the path of the module that requires them, and then by name. */
  required: Record<string, () => Record<string, (() => unknown) | undefined>>;
}

/** What the client, which is loaded once, gives each copy of the server's modules. */
export interface ServerLink extends ReturnType<typeof createModules> {
  argv: string[];
  connection: Connection;
  adaptFiles(create: typeof createFiles): ReturnType<typeof createFiles>;
  sawServer<Server>(server: Server): Server;
}
