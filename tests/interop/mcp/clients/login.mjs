// Signs in with an official TypeScript client, which knows only the server's URL. login.rs sets PLAN.
import process from "node:process";
import { URL } from "node:url";

const plan = JSON.parse(process.env.PLAN);
const sdk = plan.current
  ? await import("@modelcontextprotocol/client")
  : {
      ...(await import("@modelcontextprotocol/sdk/client/index.js")),
      ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      ...(await import("@modelcontextprotocol/sdk/types.js")),
    };

const saved = {};
const redirectUrl = "http://127.0.0.1/callback";
const authProvider = {
  redirectUrl,
  clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
  clientInformation: () => saved.client,
  saveClientInformation: (client) => void (saved.client = client),
  tokens: () => saved.tokens,
  saveTokens: (tokens) => void (saved.tokens = tokens),
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
  discoveryState: () => saved.discovery,
  saveDiscoveryState: (discovery) => void (saved.discovery = discovery),
  redirectToAuthorization: async (url) => void (saved.code = (await (await globalThis.fetch(url)).json()).code),
};

const questions = [];
const transport = () => new sdk.StreamableHTTPClientTransport(new URL(plan.url), { authProvider });
async function connect() {
  const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: "auto" } };
  const client = new sdk.Client({ name: "test", version: "1" }, options);
  client.setRequestHandler(plan.current ? "elicitation/create" : sdk.ElicitRequestSchema, ({ params }) =>
    questions.push(params.message) === 1 ? { action: "decline" } : { action: "accept", content: {} },
  );
  await client.connect(transport());
  return client;
}

const refusal = await connect().catch((error) => error);
if (!saved.code) throw refusal;
const signingIn = transport();
await signingIn.finishAuth(saved.code);
const client = await connect();

const tools = (await client.listTools()).tools.map(({ name }) => name).sort();
await client.callTool({ name: "remember", arguments: { title: "12", text: "Text." } });
const forget = async () => (await client.callTool({ name: "forget", arguments: { title: 12 } })).content[0].text;
const results = [await forget(), await forget()];
await client.close();
process.stdout.write(JSON.stringify({ tools, questions, results }));
