// Opening and closing a registry, and what applies to all its views.

import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { checkMilliseconds, checkOptions } from "./checks.js";
import { Driver, type Hooks } from "./driver.js";
import type { Problem } from "./errors.js";
import { functionsOf } from "./functions.js";
import { flushLog } from "./log.js";
import { type Handle, type Job, addon, addonFile } from "./native.js";
import type { Approval, Observer, Plugin, Subscription, User } from "./types.js";
import { View, subscription } from "./view.js";
import { follow } from "./waiting.js";
import { type Wire, native, readProblem } from "./wire.js";

/** How a registry is opened. The directories override those in `config`. */
export interface Settings {
  /** The plugin folder. The default is `plugins`. */
  dir?: string | URL | undefined;
  /** A configuration file, or an object with the same keys: grants, limits, servers, the journal. */
  config?: string | URL | object | undefined;
  /** Where compiled code is kept. */
  cacheDir?: string | URL | undefined;
  /** Where plugins' state and the journal are kept. */
  dataDir?: string | URL | undefined;
  /** Whether to follow changes to the folder and the file. If false, `reload` applies them. */
  watch?: boolean | undefined;
  /** The `toolcrib` command, to compile with in place of `process.execPath`. A single executable needs it. */
  compileWorker?: string | undefined;
  /** Stops the opening. */
  signal?: AbortSignal | undefined;
}

const SETTINGS = ["dir", "config", "cacheDir", "dataDir", "watch", "compileWorker", "signal"];

/** How long an exit waits for each registry to close, in milliseconds. */
const EXIT_TIMEOUT = 5000;

const open = new Set<Handle>();
let lastKey = 0;

process.on("exit", () => {
  for (const job of Array.from(open, (handle) => handle.close())) job.wait(EXIT_TIMEOUT);
  flushLog();
});

/**
 * Every tool that an agent has: a folder's plugins, mounted MCP servers, and your own functions. An open
 * registry keeps the process alive only while a call runs.
 *
 * @example
 * const registry = await Registry.open({ dir: "plugins" });
 * const { data } = await registry.call("word_count", { text: "a b" });
 * await registry.close();
 */
export class Registry extends View implements AsyncDisposable {
  readonly #handle: Handle;
  readonly #hooks: Hooks;

  private constructor(handle: Handle, hooks: Hooks) {
    if (!(handle instanceof addon.Handle)) throw new TypeError("use `await Registry.open()` to create a registry");
    super(handle, hooks);
    this.#handle = handle;
    this.#hooks = hooks;
  }

  /**
   * Waits until the plugins and servers have loaded. One that fails is logged, and is among the `problems`.
   * @throws {Problem} If the configuration is invalid.
   */
  static async open(settings: Settings = {}): Promise<Registry> {
    checkOptions(settings, SETTINGS, "; grants, limits and servers go in `config`");
    const request = requestFor(settings);
    const handle = native(() => new addon.Handle());
    const registry = new Registry(handle, { functions: new Map(), observers: [], approvals: [] });
    open.add(handle);
    try {
      void follow(registry.start("log"), flushLog);
      await registry.#run(registry.start({ open: request }), settings.signal);
      return registry;
    } catch (error) {
      await registry.close();
      throw error;
    }
  }

  /** Cancels the running calls, stops the mounted servers and writes the journal. Exiting does too. */
  async close(): Promise<void> {
    await this.#run(this.#handle.close());
    open.delete(this.#handle);
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /**
   * Reads the configuration and the folder again now, and waits until the changes have taken effect.
   * @throws {Problem} If the configuration is invalid. The last good one stays in force.
   */
  async reload(): Promise<void> {
    await this.#run(this.start("reload"));
  }

  /** Deletes what every plugin has stored for one session, which is `user`'s if its calls had one. */
  async deleteSession(session: string, options: { user?: User | string | undefined } = {}): Promise<void> {
    checkOptions(options, ["user"]);
    await this.#run(this.start({ delete_session: { session, user: options.user } }));
  }

  /** The plugins that are loaded. */
  plugins(): Plugin[] {
    const read = ({ unmet_needs, ...plugin }: Wire) => ({ ...plugin, unmetNeeds: unmet_needs ?? undefined });
    return this.query("plugins").map(read);
  }

  /** What is now wrong with the configuration, the plugins and the servers. */
  problems(): Problem[] {
    return this.query("problems").map(readProblem);
  }

  /** What looks like a mistake, but stopped nothing from loading. */
  warnings(): Problem[] {
    return this.query("warnings").map(readProblem);
  }

  /** Reuses the results of read-only, idempotent tools within a session, for `lifetime` milliseconds. */
  cacheResults(limits: { maxBytes: number; lifetime: number }): void {
    checkOptions(limits, ["maxBytes", "lifetime"]);
    const { maxBytes, lifetime } = limits;
    if (!(Number.isSafeInteger(maxBytes) && maxBytes >= 0)) throw new TypeError("`maxBytes` must be a number of bytes");
    checkMilliseconds("lifetime", lifetime);
    this.query({ cache_results: { max_bytes: maxBytes, lifetime: lifetime / 1000 } });
  }

  /**
   * Adds tools that run in this process, with no sandbox. Each argument is a `tool()` with a name, a LangChain
   * tool, or an object of tools by name, such as a plugin's module. A tool replaces a function of the same
   * name, and hides a plugin's or a server's tool.
   *
   * @throws {Problem} If one of them is invalid. None is added.
   */
  register(...tools: object[]): void {
    const added = tools.flatMap(functionsOf).map((own) => [++lastKey, own] as const);
    this.query({ register: added.map(([key, { definition }]) => [key, definition]) });
    this.#forget(added.map(([, { definition }]) => definition.name));
    this.#hooks.functions = new Map([...this.#hooks.functions, ...added]);
  }

  /** Removes a tool, and returns whether there was one. */
  unregister(name: string): boolean {
    const wasThere = this.query({ unregister: name });
    this.#forget([name]);
    return wasThere;
  }

  /** Adds an observer of every call, through whichever view it is made. */
  observe(observer: Observer): Subscription {
    if (!(observer?.start ?? observer?.complete ?? observer?.error ?? observer?.refused)) {
      throw new TypeError("an observer is an object with a method `start`, `complete`, `error` or `refused`");
    }
    return this.#subscribe("observers", observer);
  }

  /**
   * Asks `hook` before each call runs, through whichever view it is made. If it refuses, the call fails as
   * `not-allowed`, and the model reads the reason. If there are several hooks, all must approve.
   */
  requireApproval(hook: Approval): Subscription {
    if (typeof hook !== "function") throw new TypeError("an approval hook must be a function");
    return this.#subscribe("approvals", hook);
  }

  #subscribe(group: "observers" | "approvals", callback: Observer | Approval): Subscription {
    this.query("install_hooks");
    const hooks: Record<typeof group, readonly object[]> = this.#hooks;
    // Wrapped, so that a callback which is added twice is removed once.
    const entry = { callback };
    hooks[group] = [...hooks[group], entry];
    return subscription(() => (hooks[group] = hooks[group].filter((other) => other !== entry)));
  }

  #forget(names: string[]): void {
    const kept = [...this.#hooks.functions].filter(([, { definition }]) => !names.includes(definition.name));
    this.#hooks.functions = new Map(kept);
  }

  async #run(job: Job, signal?: AbortSignal): Promise<void> {
    try {
      await new Driver(this.#hooks, { signal }).run(job);
    } finally {
      flushLog();
    }
  }
}

function requestFor({ dir, config, cacheDir, dataDir, watch = true, compileWorker }: Settings): Wire {
  // Absolute, so that changing the working directory later changes nothing.
  const absolute = (path: unknown) =>
    path instanceof URL ? fileURLToPath(path) : typeof path === "string" ? resolve(path) : path;
  const worker = compileWorker
    ? { program: compileWorker, arguments: [], variables: {} }
    : {
        program: process.execPath,
        arguments: [fileURLToPath(new URL("worker.js", import.meta.url)), addonFile],
        // A module that NODE_OPTIONS preloads might print, and the worker answers on standard output.
        variables: { NODE_OPTIONS: "", ELECTRON_RUN_AS_NODE: "1" },
      };
  const places = { dir: absolute(dir), cache_dir: absolute(cacheDir), data_dir: absolute(dataDir) };
  return { ...places, config: absolute(config), watch, worker };
}
