import timers from "../timers.js";

export const { clearImmediate, setImmediate } = timers;
