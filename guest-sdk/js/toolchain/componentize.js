// Compiles one JavaScript module to a component that exports `toolset`.

import { createHash } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { deserialize, serialize } from "node:v8";

import { worldFor } from "./world.js";

/**
 * Replaces ComponentizeJS's string encoder with one that uses the native `TextEncoder`. The original
 * measures each outgoing string in a JavaScript loop, which for a few megabytes takes seconds and
 * most of a call's fuel.
 */
const FAST_STRINGS = `
_utf8AllocateAndEncode = (text, realloc, memory) => {
  if (typeof text !== "string") throw new TypeError("expected a string, not " + typeof text);
  if (text === "") return { ptr: 1, len: 0 };
  const bytes = TEXT_ENCODER_UTF8.encode(text);
  const ptr = realloc(0, 0, 1, bytes.length);
  new Uint8Array(memory.buffer, ptr, bytes.length).set(bytes);
  return { ptr, len: bytes.length };
};
`;

/**
 * @param {string} tools The folder where the toolchain's packages are installed.
 * @param {string} source The bundle's absolute path.
 * @returns {Promise<Uint8Array>}
 */
export async function componentize(tools, source) {
  const library = pathToFileURL(join(tools, "node_modules/@bytecodealliance/componentize-js/"));
  const { componentize } = await import(`${library}src/componentize.js`);

  // ComponentizeJS has no option to change its bindings, so this patches its generator. That relies
  // on its internals, which is why its version is pinned.
  const { splicer } = await import(`${library}lib/spidermonkey-embedding-splicer.js`);
  const { spliceBindings } = splicer;
  splicer.spliceBindings = (/** @type {Uint8Array} */ engine, /** @type {unknown[]} */ ...settings) => {
    // Cached because it takes half of a build's time and does not depend on the plugin's code.
    const spliced = cached(tools, settings, () => spliceBindings(engine, ...settings));
    if (!spliced.jsBindings.includes("function _utf8AllocateAndEncode(")) {
      throw new Error("this is not the version of ComponentizeJS that the SDK pins");
    }
    return { ...spliced, jsBindings: spliced.jsBindings + FAST_STRINGS };
  };

  try {
    const options = {
      sourcePath: source,
      sourceName: basename(source),
      ...worldFor(tools, readFileSync(source, "utf8")),
      disableFeatures: ["fetch-event"],
    };
    return (await componentize(options)).component;
  } finally {
    splicer.spliceBindings = spliceBindings;
  }
}

/**
 * Returns the result of `make`, cached in a file in `folder`.
 *
 * @template Value
 * @param {string} folder
 * @param {unknown} key
 * @param {() => Value} make
 * @returns {Value}
 */
function cached(folder, key, make) {
  // The hash includes V8's version, because an older Node cannot read what a newer one serialized.
  const hash = createHash("sha256").update(JSON.stringify([process.versions.v8, key]));
  const path = join(folder, `engine-${hash.digest("hex").slice(0, 16)}.cache`);
  if (existsSync(path)) return deserialize(readFileSync(path));
  const value = make();
  // Written under a temporary name and then renamed, so that another build never reads a partial file.
  writeFileSync(`${path}.${process.pid}`, serialize(value));
  renameSync(`${path}.${process.pid}`, path);
  return value;
}
