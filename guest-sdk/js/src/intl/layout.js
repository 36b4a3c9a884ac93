// What the build and the plugin must agree on about the recorded tables.

/** The years at the end of a zone's table. They have every layout of a calendar, and only rules that recur. */
export const [FIRST_RECURRING_YEAR, LAST_YEAR] = [2088, 2127];

/** The number of characters whose sort weights are packed together. */
export const PAGE_SIZE = 256;
