// Calls `word_count` from Node. `bench/peers/rows/bindings.rs` describes its input and output.

import { createInterface } from "node:readline";
import { Registry } from "toolcrib-host";

const [, , , text, words, dir] = process.argv;
const args = JSON.parse(text);
const registry = await Registry.open({ dir, cacheDir: "cache", dataDir: "data" });

for await (const seconds of createInterface({ input: process.stdin })) {
  const started = performance.now();
  let calls = 0;
  for (; performance.now() - started < Number(seconds) * 1000; calls++) {
    const { data } = await registry.call("word_count", args, { session: "bench" });
    if (data.words !== Number(words)) throw new Error(`${JSON.stringify(data)} is not a count of ${words} words`);
  }
  console.log((performance.now() - started) / 1000 / calls);
}
await registry.close();
