// Gets a tool's document from its text argument or from a file.

import { isUtf8 } from "node:buffer";
import { readFile, stat } from "node:fs/promises";

import { ToolError } from "toolcrib";

/** The folder that the plugin asks for, where a relative path starts. */
export const FOLDER = "/files";
/** The maximum size of a file. The parser is interpreted, and a larger document may outlast a call. */
const MAX_FILE_BYTES = 2 << 20;
const BYTE_ORDER_MARKS = new Map(Object.entries({ fffe: "utf-16le", feff: "utf-16be" }));

/**
 * @param {{ markdown?: string | undefined, file?: string | undefined }} args
 * @returns {Promise<string>}
 */
export async function readDocument({ markdown, file }) {
  const choice = "give either `markdown` (the text) or `file` (a path)";
  // Some models fill every argument that they do not use with an empty string.
  if (file && markdown) throw new ToolError(`${choice}, not both`);
  if (!file) {
    if (markdown === undefined) throw new ToolError(choice);
    return markdown;
  }
  const path = file.startsWith("/") ? file : `${FOLDER}/${file}`;
  try {
    return await readText(path);
  } catch (error) {
    throw new ToolError(`${path}: ${await explain(Object(error))}`);
  }
}

/** @param {string} path */
async function readText(path) {
  const facts = await stat(path);
  if (!facts.isFile()) throw new Error(facts.isDirectory() ? "it is a folder" : "it is not a regular file");
  if (facts.size > MAX_FILE_BYTES) throw new Error(`it is larger than ${MAX_FILE_BYTES >> 20} MiB`);
  const bytes = await readFile(path);
  const encoding = BYTE_ORDER_MARKS.get(bytes.toString("hex", 0, 2)) ?? (isUtf8(bytes) ? "utf-8" : "windows-1252");
  const text = new TextDecoder(encoding).decode(bytes);
  if (text.includes("\0")) throw new Error("it is binary data, or UTF-16 without a byte-order mark");
  return text;
}

/** @param {{ code?: string, message: string }} error */
async function explain({ code, message }) {
  // The SDK gives a path that is not granted the code of a missing file.
  if (message.includes("not in a directory that is granted")) {
    const isGranted = await stat(FOLDER).then(Boolean, () => false);
    return `it is outside the accessible folders${isGranted ? `, such as ${FOLDER}` : `, and ${FOLDER} is not granted`}`;
  }
  if (code === "ENOENT" || code === "ENOTDIR") return "there is no such file";
  if (code === "EPERM" || code === "EACCES") {
    return "it is not readable, is excluded from access, or leads outside the accessible folders";
  }
  return message;
}
