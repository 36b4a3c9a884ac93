// Runs one script, and makes the tool's result of what it did.

import process from "node:process";

import { Output, ToolError } from "toolcrib";

import { attached } from "./attachments.js";
import { compile, unwrap } from "./compile.js";
import { describeFailure, describeSyntaxError } from "./errors.js";
import { installGlobals } from "./globals.js";
import { NotJson, toJson } from "./json.js";
import { importModule } from "./modules.js";
import { finishTrailingWork, pending, whenStuck } from "./pending.js";
import { format, printed } from "./printing.js";
import { storeSaved } from "./saved.js";
import { failures } from "./tools.js";

/** @import { Context } from "toolcrib" */
/** @typedef {{ value: unknown } | { thrown: unknown }} Ending */

/** SpiderMonkey throws this string. The SDK lets the host report it as an exceeded limit. */
const OUT_OF_MEMORY = "out of memory";
const STUCK = "the script awaits a promise that can never settle: no tool call, request or timer is pending";

/** The promises that top-level statements started and did not await. @type {Promise<unknown>[]} */
const unawaited = [];

/** @type {import("./compile.js").Runtime} */
const runtime = {
  import: importModule,
  importLater: async (name) => importModule(name),
  watch(value) {
    if (value instanceof Promise) unawaited.push(value.catch((thrown) => end({ thrown })));
  },
};

/** @type {{ context: Context, source: string, resolve(output: Output<unknown>): void, reject(error: unknown): void }} */
let script;
let hasEnded = false;
let endedEarly = false;
/** The number of calls that had failed when the last line ran, if the script was kept running after it. */
let earlyFailures = Infinity;

installGlobals({
  context() {
    // A `catch` block may follow `process.exit`, and must have no effect.
    if (hasEnded) throw new Error("the script has ended");
    return script.context;
  },
  fail: (thrown) => end({ thrown }),
  exit(code = process.exitCode) {
    const exit = new Error(`the script exited with code ${code}`);
    end(Number(code ?? 0) === 0 ? { value: undefined } : { thrown: exit });
    throw exit;
  },
});

/**
 * @param {string} code
 * @param {Context} context
 * @returns {Promise<Output<unknown>>}
 */
export function run(code, context) {
  const source = unwrap(code);
  let main;
  try {
    main = compile(source);
  } catch (error) {
    throw error instanceof Error ? new ToolError(describeSyntaxError(error, source)) : error;
  }
  return new Promise((resolve, reject) => {
    script = { context, source, resolve, reject };
    main(runtime)
      .then(afterLastLine)
      .catch((thrown) => end({ thrown }));
    // A timer is costly, and a script that awaits nothing has ended by the time that this runs.
    void Promise.resolve().then(() => hasEnded || whenStuck(() => end({ thrown: new Error(STUCK) })));
  });
}

/** @param {unknown} value */
async function afterLastLine(value) {
  if (Array.isArray(value) && value.some((item) => item instanceof Promise)) value = await Promise.all(value);
  // With no result, the script's work may be in callbacks, as with `forEach(async …)`.
  if (value === undefined) {
    [earlyFailures, endedEarly] = [failures.length, pending.calls > 0];
    if (unawaited.length > 0) await Promise.all(unawaited);
    await finishTrailingWork();
  }
  end({ value });
}

/** @param {Ending} ending Only the first counts. */
function end(ending) {
  if (hasEnded) return;
  try {
    if ("thrown" in ending) throw ending.thrown;
    const output = outputOf(ending.value);
    storeSaved(script.context);
    script.resolve(output);
  } catch (thrown) {
    script.reject(thrown === OUT_OF_MEMORY ? thrown : failureOf(thrown));
  }
  hasEnded = true;
}

/** @param {unknown} value */
function outputOf(value) {
  let data;
  let shown = "";
  try {
    data = toJson(value);
  } catch (error) {
    if (!(error instanceof NotJson)) throw error;
    shown = format(value);
  }
  const { attachments, note } = attached();
  const parts = [printed(), shown, note, ...loose()].filter((part) => part !== "");
  if (parts.length === 0 && data === undefined && attachments.length === 0) {
    parts.push("The script ran, with no result and nothing printed.");
    if (endedEarly) parts.push("[Its last line ended before its tool calls did. Is an `await` missing?]");
  }
  return new Output({ message: parts.join("\n") || undefined, data, attachments });
}

/** Notes on the calls that the script did not wait for, which would otherwise fail or stop unseen. */
function loose() {
  const late = failures.slice(earlyFailures);
  return [
    late.length > 0
      ? `[Tool calls that failed after the last line: ${late.length}. The first: ${late[0]?.message}]`
      : "",
    pending.calls > 0 ? `[Tool calls that were not awaited, and may not have finished: ${pending.calls}.]` : "",
  ];
}

/** @param {unknown} thrown */
function failureOf(thrown) {
  let reason;
  try {
    reason = describeFailure(thrown, script.source, runtime.thrownAt);
  } catch {
    reason = "the script threw a value that cannot be shown";
  }
  const text = printed();
  return new ToolError(text === "" ? reason : `${reason}\nPrinted before the error:\n${text}`);
}
