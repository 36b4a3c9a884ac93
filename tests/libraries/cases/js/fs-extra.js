import { tmpdir } from "node:os";
import { join } from "node:path";
import fs from "fs-extra";
import { tool } from "toolcrib";

export const run = tool(
  { description: "Writes, copies, moves and removes a tree in a temporary folder." },
  async () => {
    const root = await fs.mkdtemp(join(tmpdir(), "case-"));
    await fs.outputJson(join(root, "a/deep/settings.json"), { town: "Zürich" }, { spaces: 2 });
    fs.outputFileSync(join(root, "a/notes.txt"), "one\ntwo\n");
    await fs.copy(join(root, "a"), join(root, "b"));
    await fs.move(join(root, "b/notes.txt"), join(root, "c/moved.txt"));
    await fs.emptyDir(join(root, "a"));
    const answer = {
      files: (await fs.readdir(root, { recursive: true })).sort(),
      settings: await fs.readJson(join(root, "b/deep/settings.json")),
      size: fs.statSync(join(root, "c/moved.txt")).size,
      failure: await fs.readFile(join(root, "a/notes.txt")).catch((error) => error.code),
    };
    await fs.remove(root);
    return { ...answer, remains: await fs.pathExists(root) };
  },
);
