import * as cheerio from "cheerio";

/** @param {{ page: string }} args */
export function readPage({ page }) {
  const $ = cheerio.load(page);
  const links = $("a[href]").map((_, link) => $(link).attr("href"));
  const rows = $("table tr").map((_, row) => $(row).children().text());
  return { links: links.length, rows: rows.length, characters: $("body").text().length };
}
