// Fits the SDK's file functions to a server, whose source cannot be changed: errors are worded as Node's,
// permissions are ignored and not refused, and the directories that it lacks are recorded for the operator.

import { loading } from "../../engine/loading.js";
import { CONSTANTS } from "../../files/descriptors.js";
import { NOT_GRANTED, pathText } from "../../files/grants.js";
import { isPrivate } from "../../files/options.js";
import { print } from "../connection.js";
import { ROOT, directoryFor, isUnder, normalize, parentOf } from "../paths.js";
import { grantOf, root } from "./root.js";

/** The directories that the server has wanted, and whether it wanted to write. @type {Map<string, boolean>} */
export const wantedDirectories = new Map();

/** The maximum number of them, which is as many as the host reports. */
const MAX_WANTED = 64;

/** What programs and libraries look for, and do without. */
const PROBE =
  /^\/(etc|proc|sys|dev|usr|run)(\/|$)|\/(\.env[^/]*|\.git|\.\w+rc(\.\w+)?|\.dockerenv|package\.json|node_modules)(\/|$)/;

const WRITES = /^(writeFile|appendFile|mkdir|mkdtemp|rename|unlink|rm|rmdir|copyFile|truncate)$/;
const ON_DIRECTORIES = /^(mkdir|readdir|opendir)$/;
const ON_EITHER = /^(l?stat|access|realpath)$/;

/** @type {Record<string, string | undefined>} The system call that Node names, where that is not the function. */
const SYSTEM_CALLS = {
  readFile: "open",
  writeFile: "open",
  appendFile: "open",
  readdir: "scandir",
  rm: "lstat",
  copyFile: "copyfile",
};
/** @type {Record<string, number | undefined>} The position of the argument that may have permissions. */
const MODE_ARGUMENTS = { writeFile: 2, appendFile: 2, open: 2, mkdir: 1 };

/** @type {(name: string, flags: unknown) => boolean} */
const isWrite = (name, flags) =>
  name === "open"
    ? typeof flags === "number"
      ? (flags & (CONSTANTS.O_WRONLY | CONSTANTS.O_RDWR)) !== 0
      : /[wa+]/.test(String(flags ?? ""))
    : WRITES.test(name);

/** @type {(name: string, given: string, write: boolean) => void} */
function want(name, given, write) {
  const path = normalize(given);
  if (isUnder(path, "/tmp") || isUnder(path, "/dev") || (!write && PROBE.test(path))) return;
  const own = ON_DIRECTORIES.test(name) ? path : ON_EITHER.test(name) ? directoryFor(path) : parentOf(path);
  const directory = grantOf(path)?.path ?? own;
  if (wantedDirectories.size < MAX_WANTED)
    wantedDirectories.set(directory, write || wantedDirectories.get(directory) === true);
}

/** @param {unknown} path */
function warnOfPermissions(path) {
  if (loading.isActive || isPrivate(path) || isUnder(String(path), ROOT)) return;
  print(`a plugin cannot set permissions, so ${path} has the usual ones`);
}

/** @type {(options: unknown, path: unknown) => unknown} */
function withoutMode(options, path) {
  const mode = typeof options === "number" ? options : Object(options).mode;
  if (mode === undefined) return options;
  if ((mode & 0o044) !== 0o044) warnOfPermissions(path);
  return typeof options === "number" ? undefined : { ...Object(options), mode: undefined };
}

/** @type {(name: string, action: Function) => (...args: unknown[]) => unknown} */
const adapt =
  (name, action) =>
  (...args) => {
    const at = MODE_ARGUMENTS[name];
    if (at && args[at]) args[at] = withoutMode(args[at], args[0]);
    const target = args[name === "copyFile" ? 1 : 0];
    if (loading.isActive && typeof target !== "number" && isWrite(name, args[1])) want(name, pathText(target), true);
    try {
      return action(...args);
    } catch (thrown) {
      const error = Object(thrown);
      if (name === "chmod" && error.code === "ENOTSUP") return warnOfPermissions(target);
      if (typeof error.path !== "string") throw error;
      const write = isWrite(name, args[1]);
      const isReadOnly = write && /^(EPERM|EROFS)$/.test(error.code);
      if (isReadOnly || error.message.includes(NOT_GRANTED)) want(name, error.path, write);
      error.syscall = SYSTEM_CALLS[name] ?? name;
      const second = name === "rename" || name === "copyFile" ? ` -> '${pathText(args[1])}'` : "";
      error.message = `${error.message.replace(`, '${error.path}'`, () => `, ${error.syscall} '${error.path}'`)}${second}`;
      if (error.code === "EISDIR" && !write) error.message = "EISDIR: illegal operation on a directory, read";
      throw error;
    }
  };

/** @type {import("../types.js").ServerLink["adaptFiles"]} */
export function adaptFiles(createFiles) {
  const files = createFiles(() => [[root, "/"]]);
  return {
    ...files,
    ...Object.fromEntries(Object.entries(files).map(([name, action]) => [name, adapt(name, action)])),
  };
}
