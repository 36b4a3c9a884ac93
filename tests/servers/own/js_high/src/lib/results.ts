export const text = (value: unknown) => ({ content: [{ type: "text" as const, text: String(value) }] });
export const data = (value: Record<string, unknown>) => ({ ...text(JSON.stringify(value)), structuredContent: value });
