// The module that the bundler substitutes for `node:fs/promises`.

// @ts-expect-error Only a component has this module.
import { getDirectories } from "wasi:filesystem/preopens@0.2.12";

import { createFiles } from "./files.js";

const files = createFiles(getDirectories);

export const { appendFile, mkdir, readFile, readdir, rename, rmdir, stat, unlink, writeFile } = files;
export default files;
