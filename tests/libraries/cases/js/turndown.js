import TurndownService from "turndown";
import { tool } from "toolcrib";

const service = new TurndownService({ headingStyle: "atx", codeBlockStyle: "fenced" }).remove("title");

export const run = tool({ description: "Converts a fetched page to Markdown." }, async () => {
  const page = await (await fetch(`${process.env.API_URL}/article`)).text();
  return { markdown: service.turndown(page) };
});
