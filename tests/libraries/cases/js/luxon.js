import { DateTime, Duration, Interval } from "luxon";
import { tool } from "toolcrib";

export const run = tool(
  { description: "Time zones, arithmetic across a change of clocks, and localised formats." },
  () => {
    const start = DateTime.fromISO("2024-03-09T09:30", { zone: "America/New_York" });
    const end = start.plus({ days: 2 }).setZone("Asia/Kolkata");
    return {
      end: end.toISO(),
      hours: Interval.fromDateTimes(start, end).length("hours"),
      full: ["en-US", "de-DE", "ja-JP"].map((locale) => start.setLocale(locale).toLocaleString(DateTime.DATE_HUGE)),
      custom: start.toFormat("ccc d LLL yyyy, h:mm a ZZZZ"),
      parsed: DateTime.fromFormat("25 mai 1982", "d LLLL yyyy", { locale: "fr" }).toISODate(),
      relative: start.toRelative({ base: end }),
      duration: Duration.fromObject({ minutes: 1570 }).rescale().toHuman(),
    };
  },
);
