import { request } from "undici";
import { tool } from "toolcrib";

export const run = tool({ description: "Posts JSON, and gets an error status." }, async () => {
  const url = process.env.API_URL;
  const posted = await request(`${url}/echo`, {
    method: "POST",
    query: { q: "café & tea" },
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ town: "Zürich" }),
  });
  const missing = await request(`${url}/missing`);
  return { posted: await posted.body.json(), missing: [missing.statusCode, await missing.body.json()] };
});
