// Describes an unexpected error for the plugin's author.

/** The maximum number of frames of each error, so that a runaway recursion cannot fill the log. */
const MAX_FRAMES = 30;
/** The maximum number of causes. An error may even be its own cause. */
const MAX_CAUSES = 10;

/** Frames in the SDK, or in the glue code that ComponentizeJS generates. */
const NOT_THE_AUTHORS = /guest-sdk\/js\/src\/|initializer\.js/;

/**
 * Returns the error's message and stack, followed by those of its causes.
 *
 * @param {unknown} error
 * @param {number} [depth]
 * @returns {string}
 */
export function describeError(error, depth = 0) {
  if (!(error instanceof Error)) return String(error);
  const frames = String(error.stack ?? "")
    .split("\n")
    .filter((frame) => frame !== "" && !NOT_THE_AUTHORS.test(frame));
  const text = [String(error), ...frames.slice(0, MAX_FRAMES)].join("\n  ");
  const hasCause = error.cause instanceof Error || typeof error.cause === "string";
  return hasCause && depth < MAX_CAUSES ? `${text}\ncaused by ${describeError(error.cause, depth + 1)}` : text;
}

/**
 * Reports an error that a timer's callback throws. The engine then ends the call, and its own report
 * names only lines of the bundle.
 *
 * @param {object} global
 * @param {(text: string) => void} log
 */
export function reportTimerErrors(global, log) {
  for (const name of ["setTimeout", "setInterval", "queueMicrotask"]) {
    const schedule = Reflect.get(global, name);
    Reflect.set(global, name, (/** @type {unknown} */ callback, /** @type {unknown[]} */ ...rest) => {
      if (typeof callback !== "function") return schedule.call(global, callback, ...rest);
      const reporting = (/** @type {unknown[]} */ ...args) => {
        try {
          callback(...args);
        } catch (error) {
          log(describeError(error));
          throw error;
        }
      };
      return schedule.call(global, reporting, ...rest);
    });
  }
}
