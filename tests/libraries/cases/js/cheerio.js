import * as cheerio from "cheerio";
import { tool } from "toolcrib";

export const run = tool({ description: "CSS selectors, extraction and edits on a fetched page." }, async () => {
  const $ = cheerio.load(await (await fetch(`${process.env.API_URL}/article`)).text());
  $("a").attr("rel", "nofollow");
  $("blockquote").remove();
  return {
    ...$.extract({ title: "title", links: [{ selector: "section.odd p > a", value: "href" }] }),
    prices: $("td.price")
      .map((_, cell) => Number($(cell).text()))
      .get(),
    markup: $("section:has(h2:contains('東京'))").html(),
  };
});
