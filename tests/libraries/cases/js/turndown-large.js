import TurndownService from "turndown";
import { tool } from "toolcrib";

export const run = tool({ description: "Converts a 455 KB page to Markdown." }, async () => {
  const page = await (await fetch(`${process.env.API_URL}/large`)).text();
  return { lines: new TurndownService().turndown(page).split("\n") };
});
