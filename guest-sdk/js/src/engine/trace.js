// Records what one run of the top level, at build time, wanted from a host. A call uses the record to
// decide whether the snapshot is valid for it, and the build to decide which modules can be loaded ahead.

/** A module of a package or of the SDK. Any other module is the project's own. */
const LIBRARY = /(^|\/)(node_modules|guest-sdk\/js\/src)\/|^builtin:|^host:/;

export class Trace {
  /** The variables that were read. @type {Set<string>} */
  variables = new Set();
  /** Those of them that were read while no library was loading. @type {Set<string>} */
  projectVariables = new Set();
  listedVariables = false;
  /** A timer, a file or a secure random value was asked for, so the result is of no use to any call. */
  wantedHost = false;
  /** What the top level wrote to `process.env`. @type {Record<string, string | undefined>} */
  written = Object.create(null);

  /** The importers of each module, in the order in which the modules started. @type {Map<string, Set<string>>} */
  #importers = new Map();
  /** The modules that may give another result in a call. @type {Set<string>} */
  #dependent = new Set();
  /** @type {string[]} */
  #running = [];

  /**
   * @param {Map<string, string>} placeholders Values for variables without which the top level fails.
   * @param {(path: string) => boolean} isLibrary
   */
  constructor(placeholders = new Map(), isLibrary = (path) => LIBRARY.test(path)) {
    this.placeholders = placeholders;
    this.isLibrary = isLibrary;
  }

  get isIndependent() {
    return this.variables.size === 0 && !this.listedVariables && !this.wantedHost;
  }

  /**
   * @param {string} path
   * @param {() => unknown} load Runs the module, unless it has run.
   */
  enter(path, load) {
    const importers = this.#importers.get(path) ?? new Set();
    this.#importers.set(path, importers.add(this.#running.at(-1) ?? path));
    this.#running.push(path);
    try {
      const result = load();
      // What a module does after an `await` cannot be attributed to it.
      if (!this.isLibrary(path) || result instanceof Promise) this.markModule();
      return result;
    } catch (error) {
      this.markModule();
      throw error;
    } finally {
      this.#running.pop();
    }
  }

  /** Marks the running module as one that cannot be loaded ahead. */
  markModule() {
    this.#dependent.add(this.#running.at(-1) ?? "");
  }

  /** @param {string} name */
  read(name) {
    this.markModule();
    if (name in this.written) return this.written[name];
    this.variables.add(name);
    if (!this.isLibrary(this.#running.at(-1) ?? "")) this.projectVariables.add(name);
    return this.placeholders.get(name);
  }

  list() {
    this.markModule();
    this.listedVariables = true;
    return [...this.placeholders.keys(), ...Object.keys(this.written)];
  }

  wantHost() {
    this.markModule();
    this.wantedHost = true;
  }

  /** Returns the library modules that used nothing of a host, not even through their imports. */
  independentModules() {
    const dependent = new Set(this.#dependent);
    for (const path of dependent) this.#importers.get(path)?.forEach((importer) => dependent.add(importer));
    return [...this.#importers.keys()].filter((path) => !dependent.has(path));
  }

  /** @param {Record<string, string>} granted A call's variables. */
  holdsFor(granted) {
    if (this.wantedHost || this.placeholders.size > 0) return false;
    return Object.keys(granted).every((name) => !this.listedVariables && !this.variables.has(name));
  }
}
