import { tool } from "toolcrib";

import { run } from "./cases.js";

const input = { type: "object", properties: { url: { type: "string" }, other: { type: "string" } } };

export const compare = tool({ description: "Runs the cases that Node runs too.", input }, run);

export const failure = tool({ description: "Describes why a request failed.", input }, ({ url }) =>
  fetch(url).then(
    () => ({}),
    ({ name, message, cause }) => ({ name, message, code: cause.code }),
  ),
);
