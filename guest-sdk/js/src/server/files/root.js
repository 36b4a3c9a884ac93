// The directory `/`, as a server sees it: the granted directories, laid over the files that ship with it.
// The build has no grants, so there a tree in memory stands for them, and what the start finds is recorded.

// @ts-expect-error Only a component has this module.
import { getDirectories } from "wasi:filesystem/preopens@0.2.12";

import { loading } from "../../engine/loading.js";
import { FOLLOW_SYMLINKS } from "../../files/descriptors.js";
import { ROOT, directoryFor, isUnder, normalize } from "../paths.js";
import { contents, settings } from "../settings.js";
import { MemoryTree, fail } from "./memory.js";

/** @import { Descriptor } from "../../files/wasi.js" */
/** @typedef {{ directory: Descriptor, rest: string }} Place */

/** The maximum number of paths that each call checks. A start that looked at more runs again instead. */
const MAX_CHECKS = 256;

/** The directories that the server's arguments and variables name. */
export const namedDirectories = [
  ...settings.arguments.map((argument) => argument.replace(/^-[\w-]+=/, "")),
  ...Object.entries(settings.variables).flatMap(([name, value]) =>
    /DIR|FILE|FOLDER|ROOT|_PATH/i.test(name) ? value : [],
  ),
]
  .filter((text) => text.startsWith("/"))
  .map((path) => directoryFor(normalize(path)));

/** @type {Place} */
const EMPTY = { directory: new MemoryTree().open(), rest: "." };

const shipped = new MemoryTree();
for (const [path, bytes] of Object.entries(contents.files)) shipped.add(`${ROOT}/${path}`, bytes);
const shippedRoot = shipped.open();

const scratch = new MemoryTree();
for (const path of [...namedDirectories, "/tmp", "/home"].sort()) scratch.add(path, new Set());

export const start = {
  /** The first path that it wrote or listed, which no call can check cheaply. @type {string | undefined} */
  used: undefined,
  /** Each other path that it looked at, and whether that was a directory or nothing. @type {Map<string, boolean>} */
  found: new Map(),
};

/** Innermost first. @type {{ directory: Descriptor, path: string }[] | undefined} */
let granted;
const grants = () =>
  (granted ??= /** @type {[Descriptor, string][]} */ (getDirectories())
    .map(([directory, path]) => ({ directory, path: normalize(path) }))
    .sort((a, b) => b.path.length - a.path.length));

/** The granted directory that contains a path. @param {string} path */
export const grantOf = (path) => (loading.isActive ? undefined : grants().find((grant) => isUnder(path, grant.path)));

/** @param {string} path */
const isAboveGrant = (path) => grants().some((grant) => isUnder(grant.path, path));

/** @type {(path: string) => Place | undefined} */
function inGrant(path) {
  const grant = grantOf(path);
  return grant && { directory: grant.directory, rest: path.slice(grant.path.length).replace(/^\//, "") || "." };
}

/** @param {Place | undefined} place */
function kindOf(place) {
  try {
    return place?.directory.statAt(FOLLOW_SYMLINKS, place.rest).type;
  } catch {
    return undefined;
  }
}

/** @type {(path: string, isListing?: boolean) => Place} */
function forReading(path, isListing = false) {
  const isShipped = path !== "/" && shipped.entries.has(path);
  const place = inGrant(path);
  if (place && (!isShipped || kindOf(place))) return place;
  if (loading.isActive && !isShipped) return inScratch(path, isListing);
  if (isShipped) return { directory: shippedRoot, rest: path };
  // The folders above a grant exist, so that a path can be resolved step by step.
  if (path === "/" || (!isListing && isAboveGrant(path))) return EMPTY;
  return fail(isUnder(path, ROOT) ? "no-entry" : "not-granted");
}

/** @type {(path: string, isListing: boolean) => Place} */
function inScratch(path, isListing) {
  loading.trace.markModule();
  // Libraries search the working directory for their settings. It is empty, unless it is granted itself.
  if (path === "/" && !namedDirectories.includes(path)) {
    if (isListing) start.found.set(path, false);
    return EMPTY;
  }
  start.found.set(path, scratch.entries.has(path));
  if (start.found.size > MAX_CHECKS || (isListing && scratch.entries.has(path))) start.used ??= path;
  return { directory: scratch.open(), rest: path };
}

/** @type {(path: string) => Place} */
function forWriting(path) {
  if (!loading.isActive) return inGrant(path) ?? fail("not-granted");
  loading.trace.markModule();
  start.used ??= path;
  return { directory: scratch.open(), rest: path };
}

/** Whether this call's directories have what the start found during the build. */
export function filesAreAsAtStart() {
  for (const [path, wasDirectory] of start.found) {
    // The home folder is only looked at on the way to something in it.
    if ((wasDirectory && isAboveGrant(path)) || path === "/home") continue;
    if (kindOf(inGrant(path)) !== (wasDirectory ? "directory" : undefined)) return false;
  }
  return true;
}

/** @type {(method: "statAt" | "metadataHashAt") => (lookup: { symlinkFollow: boolean }, path: string) => any} */
const looking = (method) => (lookup, path) => {
  const { directory, rest } = forReading(normalize(path));
  return directory[method]?.(lookup, rest);
};

/** @type {(method: "createDirectoryAt" | "removeDirectoryAt" | "unlinkFileAt") => (path: string) => void} */
const changing = (method) => (path) => {
  const { directory, rest } = forWriting(normalize(path));
  directory[method](rest);
};

/** @type {Descriptor} */
export const root = {
  ...EMPTY.directory,
  statAt: looking("statAt"),
  metadataHashAt: looking("metadataHashAt"),
  createDirectoryAt: changing("createDirectoryAt"),
  removeDirectoryAt: changing("removeDirectoryAt"),
  unlinkFileAt: changing("unlinkFileAt"),
  openAt(lookup, path, open, access) {
    const isWrite = access.write || open.create;
    const { directory, rest } = isWrite ? forWriting(normalize(path)) : forReading(normalize(path), open.directory);
    return directory.openAt(lookup, rest, open, access);
  },
  readlinkAt(path) {
    const { directory, rest } = forReading(normalize(path));
    return directory.readlinkAt(rest);
  },
  renameAt(path, _to, newPath) {
    const [from, to] = [forWriting(normalize(path)), forWriting(normalize(newPath))];
    from.directory.renameAt(from.rest, to.directory, to.rest);
  },
};
