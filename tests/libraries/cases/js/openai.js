import OpenAI from "openai";
import { tool } from "toolcrib";

const client = new OpenAI({ baseURL: `${process.env.API_URL}/v1`, apiKey: process.env.API_KEY });

export const run = tool(
  { description: "A chat completion, a streamed one and a refused key, with a client made at the top level." },
  async () => {
    const question = { model: "small", messages: [{ role: "user", content: "grüß the world" }] };
    const completion = await client.chat.completions.create(question);
    const pieces = [];
    for await (const chunk of await client.chat.completions.create({ ...question, stream: true })) {
      pieces.push(chunk.choices[0].delta.content);
    }
    const refusal = await client
      .withOptions({ apiKey: "wrong" })
      .chat.completions.create(question)
      .catch((error) => [error.status, error.code]);
    return { completion, pieces, refusal };
  },
);
