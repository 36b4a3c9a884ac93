// The tools that a `TestHost` offers to the tool under test.

import { CallError } from "./calls.js";
import { define } from "./definition.js";
import { ToolError, encode, messageOf } from "./output.js";
import { recordOf } from "./tool.js";

/** @import { Context } from "../types/index.js" */
/** @import { FakeTools } from "../types/testing.js" */
/** @import { CallOutcome, Host } from "./wit.js" */

/**
 * @param {FakeTools} fakes
 * @param {() => Context} context
 * @returns {Host["tools"]}
 */
export function fakeTools(fakes, context) {
  const byName = new Map(Object.entries(fakes));
  const names = () => [...byName.keys()].sort();

  /** @param {string} name */
  function describe(name) {
    if (!byName.has(name)) return undefined;
    const options = recordOf(byName.get(name))?.options;
    if (!options) return { name, description: "", schema: '{"type":"object"}', metadata: undefined };
    const { description, schema, metadata } = define(name, options);
    const { model_schema: shown = schema, ...traits } = metadata;
    return { name, description, schema: JSON.stringify(shown), metadata: JSON.stringify(traits) };
  }

  return {
    names,
    describe,
    search(query, limit) {
      const words = query.toLowerCase().match(/[^\s_.,-]+/g) ?? [];
      const scored = names().map((name) => {
        const text = `${name} ${describe(name)?.description}`.toLowerCase();
        return { name, score: words.filter((word) => text.includes(word)).length };
      });
      const found = scored.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score);
      return found.slice(0, limit).map(({ name }) => name);
    },
    async call(name, args) {
      const fake = byName.get(name);
      if (!fake) {
        const kind = byName.size > 0 ? "unknown-tool" : "not-allowed";
        return failure(name, new CallError("the TestHost was given no such tool", { kind }));
      }
      try {
        const result = await Reflect.apply(fake, undefined, [JSON.parse(args), context()]);
        return { tag: "ok", val: encode(result, recordOf(fake)?.options.output !== undefined) };
      } catch (thrown) {
        return failure(name, thrown);
      }
    },
  };
}

/**
 * @param {string} name
 * @param {unknown} thrown
 * @returns {CallOutcome}
 */
function failure(name, thrown) {
  const { kind = "tool-error", data = thrown instanceof ToolError ? Object(thrown.output).data : undefined } =
    thrown instanceof CallError ? thrown : {};
  return { tag: "err", val: { kind, message: `${name}: ${messageOf(thrown)}`, data: JSON.stringify(data) } };
}
