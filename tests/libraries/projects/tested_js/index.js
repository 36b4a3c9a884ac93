// Replaces the template's tools. `greet` stays, for the template's own test.

import { readFile } from "node:fs/promises";

import { Output, ToolError, tool } from "toolcrib";

const input = { type: "object" };

export const greet = tool({ description: "Greets a person by name.", input }, ({ name }) => `Hello, ${name}!`);

export const count = tool(
  { description: "Counts in both scopes.", input: { type: "object", properties: { step: { minimum: 1 } } } },
  ({ step = 1, thenFail = false }, { state, turn, metadata, emit, progress, log }) => {
    for (const store of [state.session, state.plugin]) store.set("n", (store.get("n") ?? 0) + step);
    state.plugin.delete("stale");
    emit({ turn, ...metadata });
    progress(1, undefined, "half");
    log.warn("counted");
    if (thenFail) throw new ToolError("no more", { data: { at: state.plugin.get("n") }, instruction: "Stop." });
    return [state.session.get("n"), state.plugin.get("n")];
  },
);

export const draw = tool(
  { name: "draw_chart", description: "Returns every part of a result.", input },
  () =>
    new Output({
      message: "drawn",
      data: { é: null },
      attachments: [{ mimeType: "image/png", bytes: Uint8Array.of(255, 0), name: "a.png", uri: "file:///a.png" }],
      instruction: "Be brief.",
      status: "queued",
      clientEvent: { type: "drawn" },
      audioUrl: "https://a.test/a.mp3",
    }),
);

export const post = tool({ description: "Sends a request.", input }, async ({ url }) => {
  const response = await fetch(url, { method: "POST", headers: { "x-key": "k" }, body: "é" });
  return [response.status, response.headers.get("x-tag"), [...new Uint8Array(await response.arrayBuffer())]];
});

export const read = tool({ description: "Reads a file.", input }, ({ path }) => readFile(path, "utf8"));
