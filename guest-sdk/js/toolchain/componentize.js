// One JavaScript module to a component that exports `toolset`.

import { createHash } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { deserialize, serialize } from "node:v8";

import { worldFor } from "./world.js";

/**
 * ComponentizeJS measures each outgoing string with a loop in JavaScript, which the interpreter
 * takes seconds and most of a call's fuel to run over a few megabytes. This does the work natively.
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
 * @param {string} tools The folder where this one's `package.json` is installed.
 * @param {string} source An absolute path.
 * @returns {Promise<Uint8Array>}
 */
export async function componentize(tools, source) {
  const library = pathToFileURL(join(tools, "node_modules/@bytecodealliance/componentize-js/"));
  const { componentize } = await import(`${library}src/componentize.js`);

  // There is no option for the bindings, so the generator is wrapped. The version is pinned.
  const { splicer } = await import(`${library}lib/spidermonkey-embedding-splicer.js`);
  const { spliceBindings } = splicer;
  splicer.spliceBindings = (/** @type {Uint8Array} */ engine, /** @type {unknown[]} */ ...settings) => {
    // Half of a build's time, and the same for every plugin.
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
 * @template Value
 * @param {string} folder
 * @param {unknown} key
 * @param {() => Value} make
 * @returns {Value}
 */
function cached(folder, key, make) {
  // An older Node cannot read what a newer one serialized.
  const hash = createHash("sha256").update(JSON.stringify([process.versions.v8, key]));
  const path = join(folder, `engine-${hash.digest("hex").slice(0, 16)}.cache`);
  if (existsSync(path)) return deserialize(readFileSync(path));
  const value = make();
  // Renamed into place, since another build may be reading.
  writeFileSync(`${path}.${process.pid}`, serialize(value));
  renameSync(`${path}.${process.pid}`, path);
  return value;
}
