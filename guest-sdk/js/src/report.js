// Describes an unexpected error for the plugin's author.

/** The maximum number of frames of each error, so that a runaway recursion cannot fill the log. */
const MAX_FRAMES = 30;
/** The maximum number of errors in one report, counting the causes. */
const MAX_ERRORS = 10;

/** Frames in the SDK and its polyfills, or in the glue code that ComponentizeJS and esbuild generate. */
const NOT_THE_AUTHORS = /guest-sdk\/js\/src\/|\/componentize-js-\w+\/|initializer\.js|@(\/?plugin\.js|<toolcrib>):/;

/**
 * Returns the error's message and stack, followed by those of its causes.
 *
 * @param {unknown} error
 * @param {Set<unknown>} [seen] The errors so far. An error may be its own cause.
 * @returns {string}
 */
export function describeError(error, seen = new Set()) {
  if (!(error instanceof Error)) return String(error);
  const frames = String(error.stack ?? "")
    .split("\n")
    // A function that calls itself is shown once.
    .filter((frame, index, all) => frame !== "" && frame !== all[index - 1] && !NOT_THE_AUTHORS.test(frame));
  // A library's own `toString` may leave out the error's name.
  const text = [Error.prototype.toString.call(error), ...frames.slice(0, MAX_FRAMES)].join("\n  ");

  seen.add(error);
  const causes = [error.cause, ...(error instanceof AggregateError ? error.errors : [])];
  const isShown = (/** @type {unknown} */ cause) =>
    (cause instanceof Error || typeof cause === "string") && !seen.has(cause) && seen.size < MAX_ERRORS;
  return causes.reduce(
    (all, cause) => (isShown(cause) ? `${all}\ncaused by ${describeError(cause, seen)}` : all),
    text,
  );
}

/**
 * Catches what a timer's callback throws. The engine would trap, without saying what was thrown.
 *
 * @param {object} global
 * @param {(error: unknown) => void} report
 */
export function reportTimerErrors(global, report) {
  for (const name of ["setTimeout", "setInterval", "queueMicrotask"]) {
    const schedule = Reflect.get(global, name);
    Reflect.set(global, name, (/** @type {unknown} */ callback, /** @type {unknown[]} */ ...rest) => {
      if (typeof callback !== "function") return schedule.call(global, callback, ...rest);
      const reporting = (/** @type {unknown[]} */ ...args) => {
        try {
          callback(...args);
        } catch (error) {
          report(error);
        }
      };
      return schedule.call(global, reporting, ...rest);
    });
  }
}
