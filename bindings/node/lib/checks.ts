// Names the mistakes that types would catch, for programs that have none.

/** Checks that `options` is an object with only the `known` keys. */
export function checkOptions(options: unknown, known: readonly string[], advice = ""): void {
  if (typeof options !== "object" || options === null || Array.isArray(options)) {
    throw new TypeError(`the options must be an object with any of: ${known.join(", ")}`);
  }
  const unknown = Object.keys(options).find((key) => !known.includes(key));
  if (unknown) throw new TypeError(`there is no option \`${unknown}\`; use ${known.join(", ")}${advice}`);
  const { signal, timeout, approve } = options as Record<string, unknown>;
  if (signal && typeof Object(signal).addEventListener !== "function") {
    throw new TypeError("`signal` must be an AbortSignal, such as a controller's `signal`");
  }
  if (approve !== undefined && typeof approve !== "function") {
    throw new TypeError("`approve` must be a function that gets the call, and returns whether it may run");
  }
  if (timeout !== undefined) checkMilliseconds("timeout", timeout);
}

export function checkMilliseconds(name: string, value: unknown): void {
  if (!(Number.isFinite(value) && (value as number) >= 0)) {
    throw new TypeError(`\`${name}\` must be a number of milliseconds`);
  }
}

/** As JSON, a promise would be an empty object. */
export function checkAwaited<T>(name: string, value: T): T {
  if (typeof Object(value).then === "function") throw new TypeError(`${name} is a promise: await it first`);
  return value;
}
