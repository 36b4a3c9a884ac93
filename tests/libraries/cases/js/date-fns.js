import {
  addBusinessDays,
  eachWeekOfInterval,
  format,
  formatDistance,
  intervalToDuration,
  intlFormat,
  parse,
} from "date-fns";
import { de, ja } from "date-fns/locale";
import { tool } from "toolcrib";

export const run = tool({ description: "Parses, shifts and formats dates in several locales." }, () => {
  const start = parse("29. Februar 2024 14:05", "d. MMMM yyyy HH:mm", new Date(0), { locale: de });
  const end = addBusinessDays(start, 23);
  return {
    long: [de, ja].map((locale) => format(end, "PPPPp", { locale })),
    distance: formatDistance(start, end, { addSuffix: true }),
    duration: intervalToDuration({ start, end }),
    weeks: eachWeekOfInterval({ start, end }, { weekStartsOn: 1 }).map((day) => format(day, "RRRR-'W'II")),
    intl: intlFormat(end, { weekday: "long", month: "long", day: "numeric" }, { locale: "fr-FR" }),
  };
});
