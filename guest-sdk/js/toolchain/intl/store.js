// Keeps what is made for `Intl` under the toolchain's folder, so that each piece is made once for all projects.

import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const HERE = fileURLToPath(new URL(".", import.meta.url));
const RUNTIME = fileURLToPath(new URL("../../src/intl/", import.meta.url));

/** @param {(string | Buffer)[]} parts */
const digest = (parts) =>
  parts
    .reduce((hash, part) => hash.update(part), createHash("sha256"))
    .digest("hex")
    .slice(0, 16);

/** @param {string} folder */
const contents = (folder) => fs.readdirSync(folder).map((name) => fs.readFileSync(join(folder, name)));

export class Store {
  #tools;
  #folder;

  /** @param {string} tools The folder where the toolchain's packages are installed. */
  constructor(tools) {
    this.#tools = tools;
    // Much of the data is recorded from Node's own `Intl`, so it depends on Node's version.
    const version = digest([JSON.stringify(process.versions), ...contents(HERE), ...contents(RUNTIME)]);
    this.#folder = join(tools, `intl-${version}`);
    fs.mkdirSync(this.#folder, { recursive: true });
  }

  /**
   * @param {string} name
   * @param {() => string | Promise<string>} make
   */
  async text(name, make) {
    const file = join(this.#folder, name.replace(/[^\w-]/g, "_"));
    if (!fs.existsSync(file)) {
      // Written under a temporary name and then renamed, so that another build never reads a partial file.
      fs.writeFileSync(`${file}.${process.pid}`, await make());
      fs.renameSync(`${file}.${process.pid}`, file);
    }
    return fs.readFileSync(file, "utf8");
  }

  /**
   * Bundles and minifies one module.
   *
   * @param {string} entry A file in `src/intl`, or a package.
   * @param {import("esbuild").BuildOptions} options
   */
  async bundle(entry, options) {
    /** @type {typeof import("esbuild")} */
    const esbuild = createRequire(join(this.#tools, "package.json"))("esbuild");
    const entryPoints = [entry.endsWith(".js") ? join(RUNTIME, entry) : join(this.packages(), entry, "index.js")];
    const built = await esbuild.build({
      entryPoints,
      bundle: true,
      minify: true,
      target: "es2024",
      ...options,
      write: false,
    });
    return built.outputFiles[0]?.text ?? "";
  }

  /** Returns the `node_modules` that has this folder's packages, which it installs the first time. */
  packages() {
    const folder = join(this.#tools, `intl-packages-${digest([fs.readFileSync(join(HERE, "package-lock.json"))])}`);
    if (!fs.existsSync(folder)) {
      const partial = fs.mkdtempSync(`${folder}.`);
      try {
        install(partial);
        fs.renameSync(partial, folder);
      } catch (error) {
        fs.rmSync(partial, { recursive: true });
        if (!fs.existsSync(folder)) throw error;
      }
    }
    return join(folder, "node_modules");
  }
}

/** @param {string} folder */
function install(folder) {
  for (const name of ["package.json", "package-lock.json"]) fs.copyFileSync(join(HERE, name), join(folder, name));
  // The command keeps the certificates from this script, which starts faster without them.
  const certificates = process.env.TOOLCRIB_EXTRA_CA_CERTS;
  const env = { ...process.env, ...(certificates && { NODE_EXTRA_CA_CERTS: certificates }) };
  const command = "npm ci --ignore-scripts --no-audit --no-fund --loglevel=error";
  const { status, stderr, error } = spawnSync(command, { cwd: folder, env, shell: true, encoding: "utf8" });
  if (status !== 0) throw new Error(`cannot install the packages that Intl needs\n${error?.message ?? stderr}`);
}
