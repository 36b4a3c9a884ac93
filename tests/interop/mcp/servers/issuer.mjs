// An OpenID Connect provider that signs anyone in as `ada`, with a new RSA key for each token. It prints its URL.
import { Buffer } from "node:buffer";
import { createHash, generateKeyPairSync, randomUUID, sign } from "node:crypto";
import { createServer } from "node:http";
import process from "node:process";
import { text } from "node:stream/consumers";
import { URL, URLSearchParams } from "node:url";

const requests = new Map();
const keys = [];
const issuer = () => `http://127.0.0.1:${server.address().port}`;

function token(claims) {
  const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const kid = randomUUID();
  keys.splice(0, 1, { ...publicKey.export({ format: "jwk" }), kid, alg: "RS256", use: "sig" });
  const parts = [{ alg: "RS256", typ: "at+jwt", kid }, claims];
  const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}`;
}

const routes = {
  "/.well-known/openid-configuration": () => ({
    issuer: issuer(),
    authorization_endpoint: `${issuer()}/authorize`,
    token_endpoint: `${issuer()}/token`,
    registration_endpoint: `${issuer()}/register`,
    jwks_uri: `${issuer()}/keys`,
    response_types_supported: ["code"],
    subject_types_supported: ["public"],
    id_token_signing_alg_values_supported: ["RS256"],
    code_challenge_methods_supported: ["S256"],
  }),
  "/keys": () => ({ keys }),
  "/register": (_, body) => ({ ...JSON.parse(body), client_id: "client" }),
  // It answers with what a browser would be redirected with.
  "/authorize"(query) {
    const code = randomUUID();
    requests.set(code, query);
    return { code, state: query.get("state") };
  },
  "/token"(_, body) {
    const form = new URLSearchParams(body);
    const asked = requests.get(form.get("code"));
    const challenge = createHash("sha256").update(form.get("code_verifier")).digest("base64url");
    if (challenge !== asked.get("code_challenge")) return undefined;
    const [aud, scope, exp] = [form.get("resource"), asked.get("scope"), Math.floor(Date.now() / 1000) + 600];
    const access_token = token({ iss: issuer(), sub: "ada", roles: ["staff"], aud, scope, exp });
    return { access_token, token_type: "Bearer", expires_in: 600 };
  },
};

const server = createServer(async (request, response) => {
  const url = new URL(request.url, issuer());
  const answer = routes[url.pathname]?.(url.searchParams, await text(request));
  response.writeHead(answer ? 200 : 404, { "content-type": "application/json" }).end(JSON.stringify(answer ?? {}));
});
server.listen(0, "127.0.0.1", () => process.stdout.write(`${issuer()}\n`));
