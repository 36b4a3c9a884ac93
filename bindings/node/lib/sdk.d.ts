// The parts of the guest SDK that it does not export. The package carries its own copy of them.

declare module "#sdk/tool.js" {
  export function recordOf(
    value: unknown,
  ): { options: import("#sdk").ToolOptions; run(args: unknown, context: object): unknown } | undefined;
}

declare module "#sdk/definition.js" {
  export function define(name: string, options: import("#sdk").ToolOptions): { name: string };
}

declare module "#sdk/output.js" {
  export function messageOf(thrown: unknown): string;
}
