import { execSync } from "node:child_process";
import crypto from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import { Worker } from "node:worker_threads";

import { tool } from "toolcrib";

import * as cases from "./cases.js";

const KEY = process.env.KEY ?? "";
const loads = (globalThis.loads = (globalThis.loads ?? 0) + 1);

const input = { type: "object", properties: { name: { type: "string" }, text: { type: "string" } } };

export const run = tool({ description: "Runs a case.", input }, ({ name, text }) => cases[name](text));

export const key = tool({ description: "Returns what the top level saw." }, () => ({ KEY, loads }));

const ATTEMPTS = {
  socket: (port) => net.connect(Number(port), "127.0.0.1"),
  process: () => execSync("true"),
  thread: () => new Worker("./index.js"),
  cipher: () => crypto.createCipheriv("aes-128-ecb", Buffer.alloc(16), null),
  ownFile: (name) => fs.readFileSync(`${import.meta.dirname}/${name}`),
  read: (path) => fs.promises.readFile(path, "utf8"),
  request: (url) => new Promise((resolve) => http.get(url).on("error", (error) => resolve(error.code))),
  timer: () =>
    new Promise(() => {
      setInterval(() => {}, 1000);
      setTimeout(() => {
        throw new RangeError("too late");
      });
    }),
};

export const attempt = tool({ description: "Tries something.", input }, ({ name, text }) => ATTEMPTS[name](text));
