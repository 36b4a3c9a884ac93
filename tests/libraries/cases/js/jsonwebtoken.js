import jwt from "jsonwebtoken";
import { tool } from "toolcrib";

const KEY = process.env.API_KEY;
if (!KEY) throw new Error("API_KEY is not set");

export const run = tool({ description: "Signs and verifies HMAC tokens, and rejects expired and forged ones." }, () => {
  const claims = { sub: "zoë", iat: 1700000000 };
  const token = jwt.sign(claims, KEY, { algorithm: "HS512", audience: "tools", expiresIn: "100y" });
  const rejections = [jwt.sign(claims, KEY, { expiresIn: "1h" }), jwt.sign(claims, "another key")].map((bad) => {
    try {
      return jwt.verify(bad, KEY);
    } catch (error) {
      return [error.name, error.message];
    }
  });
  return { token, claims: jwt.verify(token, KEY, { audience: "tools" }), rejections };
});
