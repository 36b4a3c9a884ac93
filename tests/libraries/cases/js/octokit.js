import { Octokit } from "@octokit/rest";
import { tool } from "toolcrib";

const octokit = new Octokit({ baseUrl: process.env.API_URL, auth: process.env.API_KEY });

export const run = tool({ description: "Pages through issues, creates one, and gets an error status." }, async () => {
  const repository = { owner: "octo", repo: "demo" };
  const issues = await octokit.paginate(octokit.rest.issues.listForRepo, { ...repository, labels: "bug,größe" });
  const created = await octokit.rest.issues.create({ ...repository, title: "Größe", labels: ["bug"] });
  const failure = await octokit.request("GET /missing").catch((error) => [error.status, error.response.data]);
  return { issues, created: [created.status, created.url, created.data], failure };
});
