import { tool } from "toolcrib";

import { run } from "./cases.js";
import * as locales from "./locales.js";

const input = { type: "object", properties: { url: { type: "string" }, other: { type: "string" } } };

export const compare = tool({ description: "Runs the cases that Node runs too.", input }, run);

export const failure = tool({ description: "Describes why a request failed.", input }, ({ url }) =>
  fetch(url).then(
    () => ({}),
    ({ name, message, cause }) => ({ name, message, code: cause.code }),
  ),
);

export const localize = tool(
  { description: "Runs a use of Intl.", input: { type: "object", properties: { name: { type: "string" } } } },
  ({ name }) => Reflect.get(locales, name)(),
);

export const unsupported = tool({ description: "Tries what a plugin's Intl lacks." }, () => {
  const attempts = {
    locale: () => (1).toLocaleString(["i", "s"].join("")),
    calendar: () => new Date(0).toLocaleDateString("en-US-u-ca-hebrew"),
    range: () => new Intl.DateTimeFormat("en").formatRange(0, 1e10),
    zoneName: () => new Date(0).toLocaleString("en", { timeZoneName: "longGeneric" }),
    collation: () => "a".localeCompare("b", "de", { collation: "phonebk" }),
    sentences: () => new Intl.Segmenter("en", { granularity: "sentence" }),
    unseen: () => new Intl[["Display", "Names"].join("")]("en", { type: "region" }),
  };
  return Object.fromEntries(
    Object.entries(attempts).map(([name, attempt]) => [name, locales.thrownBy(attempt)?.message]),
  );
});
