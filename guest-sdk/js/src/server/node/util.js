// `node:util`, with what command-line programs use.

import util from "../../node/util.js";
import { server } from "./link.js";

/** @typedef {{ type: "string" | "boolean", short?: string, multiple?: boolean, default?: unknown }} Option */
/** @typedef {{ kind: string, index: number, name?: string, rawName?: string, value?: string | undefined, inlineValue?: boolean | undefined }} Token */

/** @type {(kind: string, message: string) => Error} */
const invalid = (kind, message) => Object.assign(new TypeError(message), { code: `ERR_PARSE_ARGS_${kind}` });

/** @type {(args: string[], options: Record<string, Option | undefined>) => Token[]} */
function tokenize(args, options) {
  /** @type {Token[]} */
  const tokens = [];
  for (let next = 0, hasEnded = false; next < args.length;) {
    const [index, argument = ""] = [next, args[next++]];
    /** @type {(name: string, rawName: string, inline: string | undefined) => void} */
    const add = (name, rawName, inline) => {
      const value = inline ?? (options[name]?.type === "string" ? args[next++] : undefined);
      const inlineValue = value === undefined ? undefined : inline !== undefined;
      tokens.push({ kind: "option", name, rawName, index, value, inlineValue });
    };
    if (hasEnded || !/^-./.test(argument)) {
      tokens.push({ kind: "positional", index, value: argument });
    } else if (argument === "--") {
      hasEnded = true;
      tokens.push({ kind: "option-terminator", index });
    } else if (argument.startsWith("--")) {
      const [, name = "", inline] = /^--([^=]*)(?:=([^]*))?/.exec(argument) ?? [];
      add(name, `--${name}`, inline);
    } else {
      for (let at = 1; at < argument.length; at++) {
        const letter = String(argument[at]);
        const name = Object.keys(options).find((long) => options[long]?.short === letter) ?? letter;
        const takesRest = options[name]?.type === "string";
        add(name, `-${letter}`, (takesRest && argument.slice(at + 1)) || undefined);
        if (takesRest) break;
      }
    }
  }
  return tokens;
}

/** @param {Record<string, any>} config */
function parseArgs({ args = server.argv.slice(2), strict = true, allowPositionals = !strict, ...config } = {}) {
  /** @type {Record<string, Option | undefined>} */
  const options = Object.assign(Object.create(null), config.options);
  const [tokens, values] = [tokenize(args, options), Object.create(null)];
  const positionals = tokens.flatMap(({ kind, value }) => (kind === "positional" ? [value] : []));
  if (!allowPositionals && positionals.length > 0) {
    throw invalid("UNEXPECTED_POSITIONAL", `Unexpected argument '${positionals[0]}'`);
  }
  for (const { name: given = "", rawName, value } of tokens.filter(({ kind }) => kind === "option")) {
    const isNegative = config.allowNegative && given.startsWith("no-") && !options[given] && value === undefined;
    const name = isNegative ? given.slice("no-".length) : given;
    const option = options[name];
    if (strict && !option) throw invalid("UNKNOWN_OPTION", `Unknown option '${rawName}'`);
    if (strict && (option?.type === "string") !== (value !== undefined)) {
      const problem = value === undefined ? "argument missing" : "does not take an argument";
      throw invalid("INVALID_OPTION_VALUE", `Option '${rawName}' ${problem}`);
    }
    values[name] = option?.multiple ? [...(values[name] ?? []), value ?? !isNegative] : (value ?? !isNegative);
  }
  for (const [name, option] of Object.entries(options))
    if (option?.default !== undefined) values[name] ??= option.default;
  return { values, positionals, ...(config.tokens && { tokens }) };
}

export default {
  ...util,
  parseArgs,
  /** Node adds no colour for a stream that is not a terminal. @type {(format: unknown, text: string) => string} */
  styleText: (_format, text) => text,
};
