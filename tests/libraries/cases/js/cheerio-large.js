import * as cheerio from "cheerio";
import { tool } from "toolcrib";

export const run = tool({ description: "Parses a 455 KB page, and extracts its links and tables." }, async () => {
  const page = await (await fetch(`${process.env.API_URL}/large`)).text();
  const $ = cheerio.load(page);
  return {
    links: $("a[href]")
      .map((_, link) => $(link).attr("href"))
      .get(),
    rows: $("table tr")
      .map((_, row) => $(row).children().text())
      .get(),
    characters: $("body").text().length,
  };
});
