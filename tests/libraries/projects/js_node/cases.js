// Each function runs both in Node and in the plugin, and the answers must be the same.

import assert from "node:assert";
import crypto from "node:crypto";
import { EventEmitter, on, once } from "node:events";
import fs from "node:fs";
import fsp from "node:fs/promises";
import http from "node:http";
import net from "node:net";
import os from "node:os";
import querystring from "node:querystring";
import { PassThrough, Readable, Transform } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { StringDecoder } from "node:string_decoder";
import { setTimeout as sleep } from "node:timers/promises";
import url from "node:url";
import util from "node:util";
import path from "path";
import zlib from "zlib";

import axios from "axios";
import jwt from "jsonwebtoken";
import nodeFetch from "node-fetch";
import Turndown from "turndown";

const __dirname = path.dirname(url.fileURLToPath(import.meta.url));
const GREETING = fs.readFileSync(new URL("./data/greeting.txt", import.meta.url), "utf8");

async function codeOf(action) {
  try {
    return await action();
  } catch (error) {
    return error.code ?? error.name;
  }
}

export function buffers() {
  const encodings = ["utf8", "hex", "base64", "base64url", "latin1", "utf16le", "ascii"];
  const bytes = Buffer.from("\uFEFFé😀?>~ \ud800!");
  const decoder = new StringDecoder();
  return [
    encodings.map((name) => [bytes.toString(name, 3, 11), Buffer.from(bytes.toString(name), name)]),
    encodings.map((name) => Buffer.byteLength("abcd", name)),
    [bytes.toString(), Buffer.of(0xff, 0xe2, 0x82).toString(), bytes.readUInt32BE(1), bytes.indexOf("?")],
    [Buffer.alloc(4, "-_8", "base64url"), global.Buffer === Buffer, typeof globalThis.process.cwd()],
    [Buffer.from("YW Jj*Z_8", "base64"), Buffer.from("YQ", "base64"), Buffer.from("61fg62", "hex")],
    [decoder.write(Buffer.of(0xc3)), decoder.end(Buffer.of(0xa9))],
  ];
}

export async function utilities() {
  const cyclic = { map: new Map([[1, { a: [2n] }]]), list: Array.from({ length: 9 }, (_, n) => `é${n}`) };
  cyclic.self = cyclic;
  return [
    [
      path.join("a", "../b\\c", "d.txt"),
      path.parse("/a/b.tar.gz"),
      path.relative("/a/b", "/a/c"),
      path.format({ name: "a", ext: "b" }),
    ],
    [url.parse("https://u:p@a.example:8/b?c=1&c=2#d", true), querystring.stringify({ a: [1, "é "] })],
    [util.inspect(cyclic), util.format("%s %d %j", "a", 2, { b: 1 }, Buffer.of(1))],
    [util.inspect(new RangeError("far")).split("\n")[0], util.format("%s.%s", "$&", "%s"), util.format("%%s", "a")],
    [util.isDeepStrictEqual({ a: [1] }, { a: ["1"] }), util.types.isDate(new Date()), util.types.isMap({})],
    [await util.promisify(setTimeout)(1, "late"), await codeOf(() => assert.deepStrictEqual([1], [2]))],
    ["1.2.3.4", "01.2.3.4", "::1", "1::2::3", "a"].map(net.isIP),
  ];
}

export async function events() {
  const [order, emitter] = [[], new EventEmitter()];
  setImmediate(() => order.push("immediate"));
  process.nextTick(() => order.push("tick"));
  clearTimeout(setTimeout(() => order.push("cleared"), 0).unref());
  await sleep(5);
  setTimeout(() => [1, 2, 3].forEach((n) => emitter.emit("n", n)));
  const first = once(emitter, "n");
  for await (const [n] of on(emitter, "n")) if (order.push(n) === 5) break;
  return [order, await first, await codeOf(() => sleep(1e4, 0, { signal: AbortSignal.timeout(1) }))];
}

export async function overdueTimers() {
  const order = [];
  const start = (delay) => new Promise((resolve) => setTimeout(() => resolve(order.push(delay)), delay));
  const timers = [300, 1, 2].map(start);
  for (const end = Date.now() + 310; Date.now() < end;);
  await Promise.all(timers);
  await new Promise((resolve) => {
    const interval = setInterval(() => order.push("again") === 5 && resolve(clearInterval(interval)), 1);
  });
  await sleep(5);
  return order;
}

export async function streams() {
  const upper = new Transform({ transform: (chunk, _, done) => done(null, String(chunk).toUpperCase()) });
  const out = new PassThrough();
  const steps = [Readable.from(["a", "b"]), upper, zlib.createGzip(), zlib.createGunzip(), out];
  const [piped] = await Promise.all([text(out), pipeline(steps)]);
  return [
    piped,
    await text(Readable.fromWeb(Readable.toWeb(Readable.from([Buffer.from("web")])))),
    zlib.inflateSync(Buffer.from("eJxLTEoGAAJNASc=", "base64")).toString(),
    String(await util.promisify(zlib.unzip)(zlib.gzipSync(new Uint8Array(3).fill(65)))),
    await codeOf(() => zlib.gunzipSync("not gzip")),
    await codeOf(() => zlib.gunzipSync(zlib.gzipSync("abc").subarray(0, 12))),
    await codeOf(() => zlib.inflateSync(zlib.deflateSync("abc"), { maxOutputLength: 2 })),
  ];
}

export async function hashes() {
  const piped = crypto.createHash("md5");
  await pipeline(Readable.from(["a"]), piped);
  const names = ["md5", "sha1", "SHA-256", "sha512", "sha3-256"];
  return [
    names.map((name) => crypto.createHash(name).update("é").update("ff", "hex").digest("base64url")),
    crypto.createHmac("sha256", crypto.createSecretKey("key", "utf8")).update("a").digest("hex"),
    piped.digest("hex"),
    crypto.pbkdf2Sync("a", "b", 3, 8, "sha1"),
    crypto.scryptSync("a", "b", 8, { N: 16 }),
    [crypto.randomBytes(70000).length, crypto.randomInt(4, 5), crypto.timingSafeEqual(Buffer.of(1), Buffer.of(2))],
  ];
}

export async function files() {
  const folder = await fsp.mkdtemp(path.join(os.tmpdir(), "case-"));
  const [a, b] = [path.join(folder, "a"), path.join(folder, "x/y/b")];
  const made = fs.mkdirSync(path.dirname(b), { recursive: true });
  fs.writeFileSync(a, "616263646566", "hex");
  await pipeline(fs.createReadStream(a, { start: 1, end: 4, highWaterMark: 3 }), fs.createWriteStream(b));
  const handle = await fsp.open(b, "r+");
  await handle.write("X", 1);
  const { buffer } = await handle.read(Buffer.alloc(3), 0, 3, 0);
  await handle.close();
  fs.utimesSync(a, 5, new Date(7500));
  const [first, same, other] = [a, `${folder}/x/../a`, b].map((file) => fs.statSync(file, { bigint: true }));
  const answers = [
    [path.relative(folder, made), first.ino === same.ino, first.ino === other.ino, String(first.mtimeMs)],
    await Readable.from(await fsp.opendir(made))
      .map(({ name }) => name)
      .toArray(),
    [String(buffer), await util.promisify(fs.readFile)(b, "base64"), String(await fsp.readFile(a))],
    [fs.readdirSync(folder, { recursive: true }).sort(), fs.statSync(b).size, fs.lstatSync(folder).isDirectory()],
    fs.realpathSync(`${folder}/x/../a`) === fs.realpathSync(a),
    await codeOf(() => fs.copyFileSync(a, b, fs.constants.COPYFILE_EXCL)),
    await codeOf(() => text(fs.createReadStream(`${a}.absent`))),
  ];
  await fsp.rm(folder, { recursive: true });
  return [answers, fs.existsSync(folder)];
}

export function ownFiles() {
  const folder = path.join(__dirname, "data");
  const sizes = fs.readdirSync(folder).map((name) => [name, fs.statSync(path.join(folder, name)).size]);
  return [GREETING, sizes, fs.existsSync(`${folder}/absent`)];
}

export function packages() {
  const token = jwt.sign({ sub: "é" }, "secret", { noTimestamp: true });
  return [token, jwt.verify(token, "secret"), new Turndown().turndown("<h1>A</h1><p>b <em>c</em> &amp; d</p>")];
}

export async function clients(base) {
  const [moved] = await once(http.get(`${base}/moved`), "response");
  const posted = await axios.post(`${base}/echo`, { a: "é" }, { auth: { username: "u", password: "p" } });
  const fetched = await nodeFetch(`${base}/moved`);
  return [
    [moved.statusCode, moved.headers.location, moved.headers["set-cookie"], await text(moved)],
    [posted.data, (await axios.get(`${base}/gzip`)).data, await codeOf(() => axios.get(`${base}/absent`))],
    [fetched.redirected, await fetched.text()],
    await codeOf(() => axios.get(`${base}/never`, { timeout: 50 })),
  ];
}
