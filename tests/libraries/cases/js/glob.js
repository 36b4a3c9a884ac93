import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { glob, globSync } from "glob";
import { tool } from "toolcrib";

const FILES = ["src/a.ts", "src/a.test.ts", "src/ui/ü.tsx", "src/.hidden.ts", "vendor/x/b.ts", "README.md"];

export const run = tool({ description: "Finds files in a temporary tree, sync and async." }, async () => {
  const cwd = mkdtempSync(join(tmpdir(), "case-"));
  for (const file of FILES) {
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    writeFileSync(join(cwd, file), file);
  }
  const sources = await glob("**/!(*.test).{ts,tsx}", { cwd, ignore: "vendor/**" });
  const everything = globSync("**", { cwd, dot: true, mark: true });
  rmSync(cwd, { recursive: true });
  return { sources: sources.sort(), everything: everything.sort() };
});
