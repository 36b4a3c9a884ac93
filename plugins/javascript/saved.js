// `saved`, the values that a session's scripts keep. It is a plain object, which is read when a script first
// names it and written when the script has succeeded, so changes at any depth are kept.

import { NotJson, fromJson, toJson } from "./json.js";

/** @import { Context } from "toolcrib" */

const KEY = "saved";

/** @type {{ text: string, values: object } | undefined} */
let loaded;

/** @param {Context} context */
export function loadSaved({ session, state }) {
  if (loaded) return loaded;
  if (session === undefined) throw new Error("`saved` is not available, because this call has no session");
  const bytes = state.session.getBytes(KEY);
  const text = bytes ? new TextDecoder().decode(bytes) : "{}";
  return (loaded = { text, values: fromJson(text) });
}

/**
 * @param {Context} context
 * @param {unknown} values
 */
export function replaceSaved(context, values) {
  if (typeof values !== "object" || values === null || Array.isArray(values)) {
    throw new TypeError("`saved` must be an object: write saved.NAME = value");
  }
  loadSaved(context).values = values;
}

/** @param {Context} context */
export function storeSaved({ state }) {
  if (!loaded) return;
  let text;
  try {
    text = JSON.stringify(toJson(loaded.values, true));
  } catch (error) {
    throw error instanceof NotJson ? error.explain("saved") : error;
  }
  if (text === loaded.text) return;
  if (text === "{}") state.session.delete(KEY);
  else state.session.setBytes(KEY, new TextEncoder().encode(text));
}
