import { formatInTimeZone, fromZonedTime, getTimezoneOffset } from "date-fns-tz";
import { tool } from "toolcrib";

export const run = tool(
  { description: "Converts and formats times in named zones, across a change of clocks." },
  () => {
    const moments = ["2024-03-10 01:30", "2024-03-10 03:30"].map((time) => fromZonedTime(time, "America/New_York"));
    const zones = ["America/Los_Angeles", "Europe/Berlin", "Asia/Kathmandu", "Australia/Lord_Howe"];
    return {
      moments,
      formatted: zones.map((zone) =>
        moments.map((moment) => formatInTimeZone(moment, zone, "yyyy-MM-dd HH:mm XXX zzz")),
      ),
      offsets: zones.map((zone) => getTimezoneOffset(zone, moments[0])),
    };
  },
);
