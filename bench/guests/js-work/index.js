import { tool } from "toolcrib";

import { readPage } from "./page.js";

export const read_page = tool(
  {
    description: "Counts a page's links and rows.",
    input: { type: "object", properties: { page: { type: "string" } }, required: ["page"] },
  },
  readPage,
);
