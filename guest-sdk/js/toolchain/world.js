// Assembles the WIT that a bundle is built against. It must be a single string, because
// ComponentizeJS's generator is itself sandboxed and cannot open files.

import { readFileSync } from "node:fs";
import { join } from "node:path";

const WASI = "0.2.12";
const WASI_PACKAGES = ["io", "clocks", "filesystem", "random", "sockets", "cli"];
const WASI_IMPORTS = [`wasi:cli/environment@${WASI}`, `wasi:filesystem/preopens@${WASI}`];

/**
 * Returns the WIT and the name of the world. Every plugin gets the bindings for files and environment
 * variables, used or not. They add about a tenth to a small call, but other bindings would mean other
 * engine code, which every host would have to compile separately.
 *
 * @param {string} tools The folder where the toolchain's packages are installed.
 */
export function pluginWorld(tools) {
  const wit = readFileSync(new URL("../../../wit/tool.wit", import.meta.url), "utf8");
  const packages = WASI_PACKAGES.map((name) => {
    const path = join(tools, `node_modules/@bytecodealliance/jco/lib/wit/builtin/${WASI}/wasi-${name}/package.wit`);
    return `${readFileSync(path, "utf8").replace(/^(package .*);/m, "$1 {")}\n}`;
  });
  const imports = WASI_IMPORTS.map((name) => `import ${name};`).join(" ");
  const world = `world with-wasi { include toolset-plugin; ${imports} }`;
  return { witWorld: [wit, world, ...packages].join("\n"), worldName: "with-wasi" };
}
