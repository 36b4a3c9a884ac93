// The same work in Node. It answers each line of its input.

import { stdin } from "node:process";
import { createInterface } from "node:readline";

import { readPage } from "./page.js";

for await (const line of createInterface(stdin)) console.log(JSON.stringify(readPage(JSON.parse(line))));
