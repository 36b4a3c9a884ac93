import fetch from "node-fetch";
import { tool } from "toolcrib";

export const run = tool({ description: "JSON, redirects, gzip and a streamed body." }, async () => {
  const url = process.env.API_URL;
  const posted = await fetch(`${url}/echo?q=café`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ town: "Zürich" }),
  });
  const moved = await fetch(`${url}/moved`);
  const unfollowed = await fetch(`${url}/login`, { redirect: "manual" });
  let bytes = 0;
  for await (const chunk of (await fetch(`${url}/article`)).body) bytes += chunk.length;
  return {
    posted: await posted.json(),
    moved: [moved.redirected, moved.url, await moved.json()],
    unfollowed: [unfollowed.status, unfollowed.statusText, unfollowed.headers.raw()["set-cookie"]],
    compressed: await (await fetch(`${url}/compressed`)).json(),
    bytes,
  };
});
