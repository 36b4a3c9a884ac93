// The plugin's file functions, compared with Node's own.

import assert from "node:assert/strict";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";

import { createFiles } from "../src/files/files.js";
import type { Descriptor } from "../src/files/wasi.js";

const CODES = { EEXIST: "exist", ENOENT: "no-entry", ENOTDIR: "not-directory", ENOTEMPTY: "not-empty" };
const kind = (entry: fs.Stats | fs.Dirent) => (entry.isDirectory() ? "directory" : "regular-file");

/** A fake of the host's file descriptor. Like a real host, it may read or write less than it is asked to. */
function descriptor(here: string, open: Set<object>): Descriptor {
  const stat = (path: string) => ({ type: kind(fs.statSync(path)), size: BigInt(fs.statSync(path).size) }) as const;
  const methods: Descriptor = {
    openAt(_, path, { create, exclusive, truncate }) {
      if (create) fs.writeFileSync(join(here, path), "", { flag: (truncate ? "w" : "a") + (exclusive ? "x" : "") });
      fs.accessSync(join(here, path));
      const opened = descriptor(join(here, path), open);
      open.add(opened);
      return opened;
    },
    read(_, offset) {
      const bytes = fs.readFileSync(here).subarray(Number(offset), Number(offset) + 3);
      return [bytes, bytes.length === 0];
    },
    write(bytes, offset) {
      assert.equal(offset, stat(here).size);
      fs.appendFileSync(here, bytes.subarray(0, 1));
      return 1n;
    },
    readDirectory() {
      const entries = fs
        .readdirSync(here, { withFileTypes: true })
        .map((entry) => ({ name: entry.name, type: kind(entry) }) as const);
      return { readDirectoryEntry: () => entries.pop(), [Symbol.dispose]: () => undefined };
    },
    stat: () => stat(here),
    statAt: (_, path) => stat(join(here, path)),
    createDirectoryAt: (path) => fs.mkdirSync(join(here, path)),
    removeDirectoryAt: (path) => fs.rmdirSync(join(here, path)),
    unlinkFileAt: (path) => fs.unlinkSync(join(here, path)),
    renameAt: (from, _, to) => fs.renameSync(join(here, from), join(here, to)),
    readlinkAt: (path) => fs.readlinkSync(join(here, path)),
    setSize: (size) => fs.truncateSync(here, Number(size)),
    setTimes: () => assert.fail("no step sets a time"),
    sync: () => undefined,
    [Symbol.dispose]: () => void open.delete(self),
  };
  const self = new Proxy(methods, {
    get:
      (_, name) =>
      (...args: unknown[]) => {
        try {
          return Reflect.get(methods, name)?.(...args);
        } catch (error) {
          throw Object.assign(error as Error, { payload: Reflect.get(CODES, Object(error).code) });
        }
      },
  });
  return self;
}

function folder(t: TestContext) {
  const path = fs.mkdtempSync(join(tmpdir(), "toolcrib-"));
  t.after(() => fs.rmSync(path, { recursive: true }));
  return path;
}

test("each function gives the same result as Node's, and closes what it opened", async (t) => {
  const steps: [string, string, ...unknown[]][] = [
    ["writeFile", "/a", "a longer text", { notAnOptionOfNode: true }],
    ["writeFile", "/a", "\uFEFFé"],
    ["appendFile", "/a", Uint8Array.of(33)],
    ["writeFile", "/a", "", { flag: "wx" }],
    ["readFile", "/./a", "utf8"],
    ["readFile", "/a"],
    ["readFile", "/absent"],
    ["mkdir", "/x/y"],
    ["mkdir", "/x/y", { recursive: true }],
    ["mkdir", "/x", { recursive: true }],
    ["mkdir", "/a", { recursive: true }],
    ["readFile", "/x"],
    ["rename", "/a", "/x/b"],
    ["readdir", "/x/"],
    ["readdir", "/x/b"],
    ["rmdir", "/x"],
    ["unlink", "/x/b"],
    ["rmdir", "/x/y"],
    ["readdir", "/x"],
  ];
  const replay = async (files: object, root: string) => {
    const answers = [];
    for (const [name, ...args] of steps) {
      const rooted = args.map((arg) => (typeof arg === "string" && arg.startsWith("/") ? root + arg : arg));
      const answer = await (async () => Reflect.get(files, name)(...rooted))().catch(
        (error: { code: string }) => error.code,
      );
      answers.push(answer instanceof Uint8Array ? [...answer] : answer === `${root}/x` ? "/x" : answer);
    }
    return answers;
  };
  const open = new Set<object>();
  const files = createFiles(() => [[descriptor(folder(t), open), "/notes"]]);
  assert.deepEqual(await replay(files, "/notes"), await replay(fs.promises, folder(t)));
  assert.equal(open.size, 0);
});

test("a path belongs to the innermost grant that contains it, or to none", (t) => {
  const [outer, inner] = [folder(t), folder(t)];
  const files = createFiles(() => [
    [descriptor(outer, new Set()), "/notes"],
    [descriptor(inner, new Set()), "/notes/old/"],
  ]);
  files.writeFile("/notes/older", "abc");
  files.writeFile("notes/old/a", "");
  assert.deepEqual([fs.readdirSync(outer), fs.readdirSync(inner)], [["older"], ["a"]]);
  assert.throws(() => files.readFile("/notes2/a"), { code: "ENOENT", message: /granted/ });

  const found = files.stat("/notes/older");
  assert.deepEqual([found?.size, found?.isFile(), found?.isDirectory()], [3, true, false]);
  const [entry] = files.readdir("/notes", { withFileTypes: true }) as fs.Dirent[];
  assert.deepEqual([entry?.name, entry?.isFile()], ["older", true]);
});

test("an option that is not implemented is refused", () => {
  const files = createFiles(() => []);
  assert.throws(() => files.writeFile("/a", "", { mode: 0o600 }), /`mode: 0o600` is not available/);
  assert.throws(() => files.rmdir("/a", { recursive: true }), /`recursive: true` is not available/);
});
