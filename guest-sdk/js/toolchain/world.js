// Assembles the WIT that a bundle is built against. It must be a single string, because
// ComponentizeJS's generator is itself sandboxed and cannot open files.

import { readFileSync } from "node:fs";
import { join } from "node:path";

const WASI = "0.2.12";
const WASI_PACKAGES = ["io", "clocks", "filesystem", "random", "sockets", "cli"];
const OPTIONAL_IMPORTS = [`wasi:cli/environment@${WASI}`, `wasi:filesystem/preopens@${WASI}`];

/**
 * Returns the WIT and the name of the world for a bundle. Bindings for files and environment
 * variables slow a plugin's start, so only a bundle that imports them gets them.
 *
 * @param {string} tools The folder where the toolchain's packages are installed.
 * @param {string} code The bundle.
 */
export function worldFor(tools, code) {
  const wit = readFileSync(new URL("../../../wit/tool.wit", import.meta.url), "utf8");
  const imports = OPTIONAL_IMPORTS.filter((name) => code.includes(`from "${name}"`));
  if (imports.length === 0) return { witWorld: wit, worldName: "toolset-plugin" };

  const packages = WASI_PACKAGES.map((name) => {
    const path = join(tools, `node_modules/@bytecodealliance/jco/lib/wit/builtin/${WASI}/wasi-${name}/package.wit`);
    return `${readFileSync(path, "utf8").replace(/^(package .*);/m, "$1 {")}\n}`;
  });
  const world = `world with-wasi { include toolset-plugin; ${imports.map((name) => `import ${name};`).join(" ")} }`;
  return { witWorld: [wit, world, ...packages].join("\n"), worldName: "with-wasi" };
}
