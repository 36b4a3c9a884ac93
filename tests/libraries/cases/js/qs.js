import qs from "qs";
import { tool } from "toolcrib";

export const run = tool({ description: "Parses and writes nested query strings." }, () => {
  const filter = { where: { town: ["Zürich", "São Paulo"], since: new Date(0) }, page: { size: 20 }, none: null };
  return {
    written: ["indices", "brackets", "comma"].map((arrayFormat) => qs.stringify(filter, { arrayFormat })),
    parsed: qs.parse("?a[b][0]=1&a[b][1]=caf%C3%A9+au+lait&c.d=%E0%A4&e", { ignoreQueryPrefix: true, allowDots: true }),
    latin: qs.parse("town=Z%FCrich", { charset: "iso-8859-1" }),
  };
});
