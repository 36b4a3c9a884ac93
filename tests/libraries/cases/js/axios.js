import axios from "axios";
import { tool } from "toolcrib";

const api = axios.create({ baseURL: process.env.API_URL, timeout: 20_000 });
api.interceptors.request.use((request) => {
  request.headers.set("X-Trace", request.method);
  return request;
});

export const run = tool(
  { description: "An instance with an interceptor: JSON, forms, redirects, gzip and an error status." },
  async () => {
    const responses = await Promise.all([
      api.post("/echo", { items: [1, 2.5, null] }, { params: { q: "café & tea" } }),
      api.put("/echo", new URLSearchParams({ town: "Zürich" }), { auth: { username: "ada", password: "pw" } }),
      api.get("/moved"),
      api.get("/compressed"),
    ]);
    const unfollowed = await api.get("/moved", { maxRedirects: 0, validateStatus: null });
    const failure = await api.get("/missing").catch((error) => [error.code, error.message, error.response.data]);
    return { answers: responses.map(({ data }) => data), unfollowed: unfollowed.status, failure };
  },
);
