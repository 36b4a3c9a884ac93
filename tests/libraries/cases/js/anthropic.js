import Anthropic from "@anthropic-ai/sdk";
import { tool } from "toolcrib";

export const run = tool({ description: "A message, a streamed message and a refused key." }, async () => {
  const client = new Anthropic({ baseURL: process.env.API_URL, apiKey: process.env.API_KEY });
  const question = { model: "small", max_tokens: 64, messages: [{ role: "user", content: "grüß the world" }] };
  const message = await client.messages.create(question);
  const pieces = [];
  const final = await client.messages
    .stream(question)
    .on("text", (piece) => pieces.push(piece))
    .finalText();
  const refusal = await client
    .withOptions({ apiKey: "wrong" })
    .messages.create(question)
    .catch((error) => [error instanceof Anthropic.AuthenticationError, error.message]);
  return { message, pieces, final, refusal };
});
