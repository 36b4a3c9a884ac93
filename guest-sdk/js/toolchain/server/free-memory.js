// Takes the memory that a server's start has freed out of use, just before the snapshot.
//
// It is often a third of the heap. Zeroed, it takes no room in the plugin. And a call then allocates from
// a few new pages, and not from holes all over the snapshot, each of which would have to be copied.

/** @import { Exports } from "../snapshot.js" */

/** Largest first, so that few blocks are needed. */
const BLOCK_SIZES = [65536, 4096, 256, 32, 8];

/** @param {Exports} engine */
export function retireFreeMemory({ memory, cabi_realloc_adapter: reallocate }) {
  for (const size of BLOCK_SIZES) {
    // The allocator grows the memory only when no hole is large enough.
    for (const end = memory.buffer.byteLength; memory.buffer.byteLength === end;) {
      const address = reallocate(0, 0, 1, size);
      new Uint8Array(memory.buffer, address, size).fill(0);
    }
  }
}
