// What the person who builds a server should know about the plugin.

import { createRequire } from "node:module";
import { join, posix } from "node:path";

import { packageOf } from "../../src/server/paths.js";
import { isSecret } from "../../src/server/variables.js";
import { mountAdvice } from "./explain.js";
import { findState } from "./state.js";

/** @import { Report, Request } from "../../src/server/types.js" */
/** @import { Project } from "./project.js" */

/** The maximum number of names in one note. */
const MAX_NAMES = 8;
/** The maximum size of a script that is searched. A larger one is a bundle, which is mostly libraries. */
const MAX_SOURCE = 1 << 20;

/** Matches an import of one of the modules, in source without comments. @param {string} names */
const importOf = (names) => new RegExp(`(from |\\()"(node:)?(${names.trim().split(/\s+/).join("|")})(/[^"]*)?"`);

/** Each need, and the patterns that a script must all match. @type {[need: string, ...patterns: RegExp[]][]} */
const NEEDS = [
  ["a subprocess", importOf("child_process cross-spawn execa playwright(-core)? puppeteer(-core)? shelljs simple-git")],
  [
    "a socket",
    importOf(`dgram amqplib cassandra-driver imapflow ioredis kafkajs mariadb mongodb mongoose mqtt mssql mysql2?
      neo4j-driver nodemailer oracledb pg postgres redis ssh2 tedious ws @grpc/grpc-js`),
  ],
  ["a socket", importOf("net tls"), /\b(createConnection|(net|tls)\.connect|new (net\.)?Socket)\(|\{ connect[ ,]/],
  ["a worker thread", importOf("worker_threads"), /\bnew (\w+\.)?Worker\(/],
  ["sampling", /\.(createMessage|requestSampling)\(|method: "sampling\/createMessage"/],
];

/** @param {string[]} names */
const list = (names) => [...names.slice(0, MAX_NAMES), ...(names.length > MAX_NAMES ? ["others"] : [])].join(", ");

/**
 * @param {object} build
 * @param {Request} build.request
 * @param {Report} build.report
 * @param {Project} build.project
 * @param {string} build.tools
 * @param {string[]} build.ownModules
 * @param {string[]} build.nativePackages
 * @param {import("esbuild").Metafile} build.metafile
 */
export function notesOn({ request, report, project, tools, ownModules, nativePackages, metafile }) {
  const require = createRequire(join(tools, "package.json"));
  const sources = ownModules.flatMap((path) => {
    const code = ownSource(project, path, require("esbuild"));
    return code ? [{ path: posix.relative(project.home, path), code }] : [];
  });
  const imported = ownModules.flatMap((path) => metafile.inputs[path]?.imports.map(({ path }) => path) ?? []);
  const addOns = imported.flatMap((path) => {
    if (path.endsWith(".node")) return posix.basename(path);
    return nativePackages.includes(packageOf(path)) ? packageOf(path).replace(/.*node_modules\//, "") : [];
  });
  const needs = new Set([
    ...NEEDS.filter(([, ...patterns]) => sources.some(({ code }) => patterns.every((it) => it.test(code)))).map(
      ([need]) => need,
    ),
    ...addOns.map((name) => `a native add-on (${name})`),
    ...report.refused,
  ]);
  const state = findState(sources, require("acorn"));
  return [
    needs.size > 0 &&
      `the server's code uses ${list([...needs])}, which a plugin cannot have. Tools that need that will fail, ` +
        `and the others work. To have them all, ${mountAdvice(request)}`,
    state.length > 0 &&
      `the server seems to keep state in memory, in ${list(state)}. Each call starts from a new copy, so what one ` +
        "call stores there is lost. Only files in a granted directory last",
    report.hasBackgroundTimer && "the server starts a repeating timer, which runs only while a call does",
    ...restartNotes(request, report),
  ].flatMap((note) => (note ? note.replace(/\s+/g, " ") : []));
}

/**
 * @param {Request} request
 * @param {Report} report
 */
function restartNotes(request, { restartCause, readByOwnCode, guessed }) {
  const slower = "start the server again, which is slower";
  if (restartCause) return [`every call will ${slower}, because its start ${restartCause}`];
  const flags = (/** @type {string[]} */ names) =>
    list(names.map((name) => (isSecret(request, name) ? `--env ${name}` : `--env ${name}=VALUE`)));
  const required = guessed.filter((name) => !isSecret(request, name));
  if (required.length > 0) {
    return [
      `the server needs ${list(required)}, so every call will ${slower}. To avoid that, build with ${flags(required)}`,
    ];
  }
  const optional = readByOwnCode.filter((name) => !Object.hasOwn(request.variables, name) && !guessed.includes(name));
  if (optional.length === 0) return [];
  const ordered = optional.toSorted((a, b) => Number(isSecret(request, b)) - Number(isSecret(request, a)));
  return [
    `a call will ${slower}, if it has a variable that the build did not. The start reads these: ${flags(ordered)}`,
  ];
}

/**
 * Returns a script as plain JavaScript without comments, and without the libraries that a bundler put in it.
 *
 * @param {Project} project
 * @param {string} path
 * @param {typeof import("esbuild")} esbuild
 */
function ownSource(project, path, esbuild) {
  // esbuild and Rolldown start each module with its path.
  const parts = project.text(path).split(/^(?=\/\/(?: |#region )\S+\.\w+$)/m);
  const text = parts.filter((part) => !/^\/\/.*node_modules\//.test(part)).join("");
  const hasSdkInside = text.includes("_requestHandlers.set(") && text.includes("_responseHandlers");
  if (!/\.[cm]?[jt]s$|^[^.]*$/.test(posix.basename(path)) || text.length > MAX_SOURCE || hasSdkInside) return undefined;
  try {
    const loader = path.endsWith("ts") ? "ts" : "js";
    return esbuild.transformSync(text, { loader, target: "es2024", legalComments: "none" }).code;
  } catch {
    // The notes are only advice, and a script that does not parse says so when it is loaded.
    return undefined;
  }
}
