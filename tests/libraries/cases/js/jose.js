import { SignJWT, base64url, calculateJwkThumbprint, jwtVerify } from "jose";
import { tool } from "toolcrib";

export const run = tool(
  { description: "Signs and verifies HMAC tokens with Web Crypto, and rejects expired and forged ones." },
  async () => {
    const key = new TextEncoder().encode(process.env.API_KEY);
    const sign = (expiry, secret) =>
      new SignJWT({ sub: "zoë" })
        .setProtectedHeader({ alg: "HS256" })
        .setAudience("tools")
        .setExpirationTime(expiry)
        .sign(secret);
    const token = await sign(4102444800, key);
    const bad = [await sign(1700000000, key), await sign(4102444800, key.toReversed())];
    return {
      token,
      verified: await jwtVerify(token, key, { audience: "tools" }),
      rejections: await Promise.all(bad.map((each) => jwtVerify(each, key).catch((error) => error.code))),
      thumbprint: await calculateJwkThumbprint({ kty: "oct", k: base64url.encode(key) }),
    };
  },
);
