import got from "got";
import { tool } from "toolcrib";

export const run = tool({ description: "JSON, redirects, retries, gzip and an error status." }, async () => {
  const api = got.extend({ prefixUrl: process.env.API_URL, timeout: { request: 20_000 }, retry: { backoffLimit: 10 } });
  const moved = await api("moved", { responseType: "json" });
  return {
    posted: await api.post("echo", { searchParams: { q: "café & tea" }, json: { items: [1, null] } }).json(),
    moved: [moved.body, moved.redirectUrls],
    retried: await api("flaky").json(),
    compressed: await api("compressed").json(),
    failure: await api("missing").catch((error) => [error.name, error.response.statusCode]),
  };
});
