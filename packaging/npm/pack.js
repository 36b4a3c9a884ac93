// Usage: node pack.js --platform linux-x64 --command FILE --addon FILE --plugins FOLDER --tsc FILE --out FOLDER [--split]
//
// Packs `toolcrib` and `toolcrib-host` for npm. The native code of each is in a package for its platform, which
// is bundled so that the tarball installs by itself. With --split it is a tarball of its own, as a registry needs.

import { execFileSync, execSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-arm64", "win32-x64"];

const text = /** @type {const} */ ({ type: "string", default: "" });
const { values: flags } = parseArgs({
  options: {
    platform: text,
    command: text,
    addon: text,
    plugins: text,
    tsc: text,
    out: text,
    split: { type: "boolean" },
  },
});
if (!PLATFORMS.includes(flags.platform)) throw new Error(`--platform must be one of ${PLATFORMS.join(", ")}`);
const [os, cpu] = flags.platform.split("-");
const root = fileURLToPath(new URL("../..", import.meta.url));
const version = /^version = "(.*)"/m.exec(readFileSync(join(root, "host/Cargo.toml"), "utf8"))?.[1];
const staging = mkdtempSync(join(tmpdir(), "toolcrib-"));

/** @typedef {{ name: string, license: string, [key: string]: unknown }} Manifest */

/**
 * @param {string} folder
 * @returns {Manifest}
 */
const readManifest = (folder) => JSON.parse(readFileSync(join(root, folder, "package.json"), "utf8"));

/**
 * Fills a package's folder.
 * @param {Manifest} manifest
 * @param {Record<string, string>} files Each file's or folder's source, by its path in the package.
 */
function stage(manifest, files) {
  const folder = join(staging, manifest.name);
  const licences = { "LICENSE-APACHE": "LICENSE-APACHE", "LICENSE-MIT": "LICENSE-MIT" };
  for (const [to, from] of Object.entries({ ...licences, ...files })) {
    cpSync(resolve(root, from), join(folder, to), { recursive: true });
  }
  writeFileSync(join(folder, "package.json"), `${JSON.stringify({ ...manifest, version }, null, 2)}\n`);
  return folder;
}

/** @param {string} folder */
function pack(folder) {
  // Through a shell, because npm is a batch file on Windows. So no path is an argument.
  const env = { ...process.env, npm_config_pack_destination: resolve(flags.out) };
  execSync("npm pack --loglevel=error", { cwd: folder, env, stdio: "inherit" });
}

/**
 * @param {Manifest} manifest
 * @param {Record<string, string>} files
 * @param {Record<string, string>} nativeFile
 */
function packWithNative(manifest, files, nativeFile) {
  const name = `${manifest.name}-${flags.platform}`;
  const description = `The native code of ${manifest.name} for ${flags.platform}`;
  const limits = { os: [os], cpu: [cpu], ...(os === "linux" && { libc: ["glibc"] }) };
  const native = stage(
    { name, description, license: manifest.license, preferUnplugged: true, ...limits },
    { ...nativeFile, "LICENSE-THIRD-PARTY": "LICENSE-THIRD-PARTY" },
  );
  if (flags.split) {
    const optionalDependencies = Object.fromEntries(PLATFORMS.map((each) => [`${manifest.name}-${each}`, version]));
    pack(native);
    pack(stage({ ...manifest, optionalDependencies }, files));
  } else {
    const folder = stage(
      { ...manifest, ...limits, dependencies: { [name]: version }, bundleDependencies: true },
      files,
    );
    mkdirSync(join(folder, "node_modules"));
    renameSync(native, join(folder, "node_modules", name));
    pack(folder);
  }
}

/**
 * The guest SDK as a program imports it. Its subfolders are only for building a plugin, and the command has those.
 * @param {string} prefix
 */
function sdkFiles(prefix) {
  const sources = readdirSync(join(root, "guest-sdk/js/src")).filter((name) => /\.[jt]s$/.test(name));
  const paths = ["types", ...sources.map((name) => `src/${name}`)];
  return Object.fromEntries(paths.map((path) => [prefix + path, `guest-sdk/js/${path}`]));
}

try {
  const { private: _private, ...sdk } = readManifest("guest-sdk/js");
  const description = "Build, run and serve sandboxed WebAssembly tools for AI agents";
  packWithNative(
    { ...sdk, description, bin: { toolcrib: "bin/toolcrib.js" } },
    {
      ...sdkFiles(""),
      "bin/toolcrib.js": "packaging/npm/launcher.js",
      "README.md": "README.md",
      plugins: flags.plugins,
    },
    { [os === "win32" ? "toolcrib.exe" : "toolcrib"]: flags.command },
  );

  // The types are checked with the tests, which have the frameworks installed.
  const compiled = join(staging, "dist");
  const options = ["--project", join(root, "bindings/node"), "--noCheck", "--types", "null", "--outDir", compiled];
  execFileSync(process.execPath, [flags.tsc, ...options], { stdio: "inherit" });
  packWithNative(
    readManifest("bindings/node"),
    { ...sdkFiles("sdk/"), dist: compiled, "README.md": "bindings/node/README.md" },
    { "toolcrib.node": flags.addon },
  );
} finally {
  rmSync(staging, { recursive: true });
}
