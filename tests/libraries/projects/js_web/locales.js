// Uses of `Intl`. Each must give the same answer in Node and in a plugin.

import { DateTime, Duration, Info } from "luxon";

const MOMENT = new Date("2024-03-10T07:05:09.123Z");
const EUROS = new Intl.NumberFormat("de-DE", { style: "currency", currency: "EUR" });

export const price = () => (5).toLocaleString("en-US", { style: "currency", currency: "USD" });

export const numbers = () => [
  [1234567.891, -0.5, NaN].map(EUROS.format),
  [
    (1234567.891).toLocaleString(),
    (12345678).toLocaleString("en-IN"),
    (2n ** 70n).toLocaleString("fr"),
    [1e3, 2e3].toLocaleString(),
  ],
  (0.256).toLocaleString("en", { style: "percent", maximumFractionDigits: 1 }),
  (1.005).toLocaleString("en", { maximumFractionDigits: 2 }),
  (1520000).toLocaleString("en-GB", { notation: "compact", compactDisplay: "long" }),
  (1).toLocaleString("en-GB", { style: "unit", unit: "mile-per-hour", unitDisplay: "long" }),
  new Intl.NumberFormat("ja-JP", { style: "currency", currency: "JPY" }).formatToParts(-1234.5),
  [1, 2, 3, 11, 22].map((number) => new Intl.PluralRules("en", { type: "ordinal" }).select(number)),
  new Intl.RelativeTimeFormat("es", { numeric: "auto" }).format(-1, "day"),
  new Intl.ListFormat("en", { type: "disjunction" }).format(["a", "b", "c"]),
];

export const dates = () => [
  [
    MOMENT.toLocaleString(),
    MOMENT.toLocaleDateString("en-GB"),
    MOMENT.toLocaleTimeString("de"),
    MOMENT.toLocaleString("sv-SE"),
  ],
  ["en-US", "fr", "ja", "ar", "th", "pt-BR", "sw"].map((locale) =>
    MOMENT.toLocaleString(locale, { dateStyle: "full", timeStyle: "long", timeZone: "Asia/Tokyo" }),
  ),
  ["America/New_York", "US/Pacific", "europe/london", "Asia/Kathmandu", "Australia/Lord_Howe"].map((timeZone) =>
    [MOMENT, new Date("1880-01-01"), new Date("2300-07-01")].map((date) =>
      date.toLocaleString("en", { timeZone, timeZoneName: "short" }),
    ),
  ),
  new Intl.DateTimeFormat("en", {
    weekday: "short",
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  }).formatToParts(MOMENT),
  [`${MOMENT}`, MOMENT.toTimeString()],
  Intl.DateTimeFormat().resolvedOptions(),
  Intl.supportedValuesOf("timeZone").length,
];

export function texts() {
  const words = ["zebra", "Äpfel", "apple", "Zoo", "éclair", "a10", "a2", "_x", "ß", "Яблоко", "Apple"];
  return [
    words.toSorted((a, b) => a.localeCompare(b)),
    words.toSorted(new Intl.Collator("sv", { numeric: true }).compare),
    "a".localeCompare("Á", "en", { sensitivity: "base" }),
    ["NFC", "NFD", "NFKC", "NFKD"].map((form) => "e\u0323\u0302 ﬁ ½ 한글 Å".normalize(form)),
    ["I".toLocaleLowerCase("tr"), "ΟΔΟΣ".toLocaleLowerCase(), "ΣΑΣΣ, Σ Α\u0301Σ. ΑΣ'Α".toLowerCase()],
    Array.from(new Intl.Segmenter().segment("e\u0301👨‍👩‍👧🇩🇪"), ({ segment }) => segment),
    [Intl.getCanonicalLocales("EN-us"), new Intl.Locale("zh-TW").maximize().toString()],
  ];
}

export function thrownBy(attempt) {
  try {
    attempt();
  } catch (error) {
    return error;
  }
}

export const mistakes = () =>
  [
    () => MOMENT.toLocaleString("en", { timeZone: "Mars/Olympus" }),
    () => MOMENT.toLocaleString("en", { month: "wide" }),
    () => MOMENT.toLocaleString("en", { dateStyle: "long", year: "numeric" }),
    () => new Intl.DateTimeFormat().format(NaN),
    () => (1).toLocaleString("en_US"),
    () => (1).toLocaleString("en", { style: "currency" }),
    () => "a".normalize("NFX"),
  ].map((attempt) => thrownBy(attempt).name);

export function luxon() {
  const start = DateTime.fromISO("2024-03-09T09:30", { zone: "America/New_York" });
  return [
    start.plus({ days: 1 }).toISO(),
    start.setLocale("de").toLocaleString(DateTime.DATETIME_HUGE),
    start.toFormat("DDDD tttt G"),
    start.setLocale("en-US").startOf("week", { useLocaleWeeks: true }).toISODate(),
    start.setLocale("fr").toRelative({ base: start.plus({ months: 2 }) }),
    DateTime.fromFormat("25 mai 1982", "d LLLL yyyy", { locale: "fr" }).toISODate(),
    Duration.fromObject({ hours: 1, minutes: 5 }).toHuman(),
    Info.months("long", { locale: "ru" }),
    Info.isValidIANAZone("Mars/Olympus"),
  ];
}
