import { applyPatch, createPatch, diffJson, diffWords } from "diff";
import { tool } from "toolcrib";

export const run = tool({ description: "Makes and applies a patch, and compares words and JSON." }, () => {
  const before = Array.from({ length: 60 }, (_, n) => `line ${n}: ${(n * n) % 17}\n`).join("");
  const after = before.replace("line 7:", "Zeile 7:").replace(/line 4[12].*\n/g, "");
  const patch = createPatch("notes.txt", before, after);
  return {
    patch,
    applies: applyPatch(before, patch) === after,
    words: diffWords("The café opens at nine.", "The small café closes at nine!"),
    json: diffJson({ a: 1, b: [1, 2] }, { b: [1, 3], a: 1 }),
  };
});
