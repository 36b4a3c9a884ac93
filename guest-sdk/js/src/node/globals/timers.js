// Code for Node calls `unref()` on a timer, where the engine's own timers are numbers.

import timers from "../timers.js";

export const { clearInterval, clearTimeout, setInterval, setTimeout } = timers;
