// Reduces the bundle's source map to a table that the plugin carries. The run-time part is
// `src/engine/stack.js`, which describes the format.

import { posix } from "node:path";

import { encodeFields } from "../src/engine/stack.js";

/** @param {string} source An entry of the `sources` in the bundle's source map. */
export const pathInProject = (source) => posix.join(".toolcrib/bundle", decodeURIComponent(source));

/**
 * Returns a statement to add at the end of the bundle.
 *
 * @param {{ sources: string[], mappings: string }} map
 * @param {typeof import("@jridgewell/sourcemap-codec")} codec
 * @param {(path: string) => boolean} isWanted The table is about half as large as the code that it covers.
 */
export function embedSourceLines(map, codec, isWanted = () => true) {
  const files = map.sources.map(pathInProject);
  const wanted = files.map(isWanted);
  let records = "";
  codec.decode(map.mappings).forEach((segments, line) => {
    /** @type {{ file: number, sourceLine: number } | undefined} */
    let previous;
    for (const [column, file = 0, sourceLine = 0] of segments) {
      // Only lines are reported, so most of a line's segments add nothing.
      if (!wanted[file] || (previous?.file === file && previous.sourceLine === sourceLine)) continue;
      records += encodeFields([line + 1, previous ? column + 1 : 0, file, sourceLine + 1]);
      previous = { file, sourceLine };
    }
  });
  return `globalThis.__toolcribSourceLines = ${JSON.stringify({ files, records })};\n`;
}
