// Chooses the files that a server can read beside its code. The run-time part is `src/server/files/`.

import { readFileSync, readdirSync, statSync } from "node:fs";
import { join, posix } from "node:path";

import { packageOf } from "../../src/server/paths.js";
import { MAX_BYTES, namedPaths } from "../embed.js";

/** @import { Module } from "../bundle.js" */
/** @import { Project } from "./project.js" */

/** The maximum number of files of one package that are looked at. */
const MAX_FILES = 20_000;

const CODE = /\.([cm]?[jt]sx?|map|node|tsbuildinfo)$/;

/**
 * Lists a package's files, without links, hidden files and other packages.
 *
 * @param {Project} project
 * @param {string} home
 */
export function listFiles(project, home) {
  /** @type {string[]} */
  const files = [];
  const folders = [home];
  // The loop also visits what it adds.
  for (const folder of folders) {
    for (const entry of readdirSync(join(project.folder, folder), { withFileTypes: true })) {
      if (entry.name.startsWith(".") || entry.name === "node_modules" || files.length === MAX_FILES) continue;
      if (entry.isDirectory()) folders.push(posix.join(folder, entry.name));
      else if (entry.isFile()) files.push(posix.join(folder, entry.name));
    }
  }
  return files;
}

/**
 * Returns each file's bytes in base64, or null for a file that exists and is left out.
 *
 * @param {Project} project
 * @param {Module[]} modules The server's and its libraries'.
 * @param {Map<string, string[]>} packages The files of each package that has one of the modules.
 */
export function chooseFiles(project, modules, packages) {
  const ownFiles = packages.get(project.home) ?? [];
  const named = modules.flatMap((module) => {
    const paths = module.code.includes("__toolcrib__") ? namedPaths(module) : [];
    const files = packages.get(packageOf(module.path)) ?? [];
    return paths.flatMap((path) => files.filter((file) => file === path || file.startsWith(`${path}/`)));
  });
  const manifests = [...packages].flatMap(([home, files]) =>
    files.filter((file) => file === posix.join(home, "package.json")),
  );
  // `require.resolve` finds a dependency that is not bundled by its manifest.
  for (const name of Object.keys({ ...project.manifest.dependencies })) {
    const manifest = `node_modules/${name}/package.json`;
    if (project.file(manifest) === manifest) manifests.push(manifest);
  }
  const size = (/** @type {string} */ file) => statSync(join(project.folder, file)).size;
  const data = ownFiles.filter((file) => !CODE.test(file)).filter(mayBeRead(project, modules));
  const smallestFirst = data.map((file) => ({ file, size: size(file) })).sort((a, b) => a.size - b.size);

  /** @type {Map<string, string | null>} */
  const chosen = new Map(ownFiles.map((file) => [file, null]));
  let room = MAX_BYTES;
  for (const file of new Set([...manifests, ...named, ...smallestFirst.map(({ file }) => file)])) {
    const fits = size(file) <= room;
    if (fits) room -= size(file);
    chosen.set(file, fits ? readFileSync(join(project.folder, file), "base64") : null);
  }
  return Object.fromEntries(chosen);
}

/**
 * A published package is public, but a folder may hold notes or keys that its server never reads. So there,
 * the code must mention a file's name, or that of its folder.
 *
 * @param {Project} project
 * @param {Module[]} modules
 * @returns {(file: string) => boolean}
 */
function mayBeRead(project, modules) {
  if (project.home !== ".") return () => true;
  const texts = modules.flatMap(({ path, code }) =>
    // The bundle has each module's path as text too.
    project.isOwn(path) ? (code.replaceAll(path, "").match(/"[^"\n]*"|`[^`]*`/g) ?? []) : [],
  );
  const words = new Set(texts.flatMap((text) => text.split(/["`/]/)));
  return (file) => file.split("/").some((name) => words.has(name));
}
