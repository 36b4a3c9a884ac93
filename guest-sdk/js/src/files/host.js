// The file functions, on the host's directories.

// @ts-expect-error Only a component has this module.
import { getDirectories } from "wasi:filesystem/preopens@0.2.12";

import { createFiles } from "./files.js";

function hostDirectories() {
  if (!__toolcrib.loading.isActive) return getDirectories();
  // If the top level survives this error, each call runs it again, with files.
  __toolcrib.loading.trace.wantHost();
  throw new Error(
    "the host's files (wasi:filesystem) work only inside a tool, because the top level runs during the build\n" +
      '  help: name a file of the project as in new URL("./data.txt", import.meta.url), and the plugin will contain it',
  );
}

export const files = __toolcrib.server?.adaptFiles(createFiles) ?? createFiles(hostDirectories);
