import dayjs from "dayjs";
import "dayjs/locale/es.js";
import customParseFormat from "dayjs/plugin/customParseFormat.js";
import relativeTime from "dayjs/plugin/relativeTime.js";
import timezone from "dayjs/plugin/timezone.js";
import utc from "dayjs/plugin/utc.js";
import { tool } from "toolcrib";

for (const plugin of [customParseFormat, relativeTime, timezone, utc]) dayjs.extend(plugin);

export const run = tool({ description: "Custom formats, relative times, a locale and time zones." }, () => {
  const start = dayjs.utc("31/01/2024 18:45", "DD/MM/YYYY HH:mm", true);
  return {
    next: start.add(1, "month").locale("es").format("dddd D [de] MMMM"),
    relative: start.from("2024-06-01"),
    tokyo: start.tz("Asia/Tokyo").format(),
    fromToronto: dayjs.tz("2024-07-01 09:00", "America/Toronto").toISOString(),
    valid: dayjs("30/02/2024", "DD/MM/YYYY", true).isValid(),
  };
});
