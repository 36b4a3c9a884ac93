import { tool } from "toolcrib";

import * as fetching from "./fetching.js";
import * as locales from "./locales.js";
import { outcome } from "./outcome.js";

const CASES = { ...fetching, ...locales };
const input = { type: "object", properties: { name: { type: "string" }, text: { type: "string" } } };

export const run = tool({ description: "Runs a case.", input }, ({ name, text }) => CASES[name](text));

export const explain = tool({ description: "Returns why a request fails.", input }, ({ name, text }) =>
  fetch(text, { method: name }).catch((error) => ({ error: String(error), code: error.cause.code })),
);

export const unsupported = tool({ description: "Tries what a plugin's Intl lacks." }, async () => {
  const attempts = {
    locale: () => (1).toLocaleString(["i", "s"].join("")),
    calendar: () => new Date(0).toLocaleDateString("en-US-u-ca-hebrew"),
    range: () => new Intl.DateTimeFormat("en").formatRange(0, 1e10),
    zoneName: () => new Date(0).toLocaleString("en", { timeZoneName: "longGeneric" }),
    collation: () => "a".localeCompare("b", "de", { collation: "phonebk" }),
    sentences: () => new Intl.Segmenter("en", { granularity: "sentence" }),
    unseen: () => new Intl[["Display", "Names"].join("")]("en", { type: "region" }),
  };
  const messages = {};
  for (const [name, attempt] of Object.entries(attempts)) messages[name] = await outcome(attempt, "message");
  return messages;
});
