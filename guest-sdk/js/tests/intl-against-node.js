// `node intl-against-node.js TOOLS [SUBJECT]` gives random inputs to a plugin's `Intl` and to Node's, in all the
// common locales, and prints how often they differ. TOOLS is the folder that `install toolchain` prints.
// It takes a minute or two, so it is not among the tests. Run it after a change to `Intl` or to its packages.

import { fileURLToPath } from "node:url";
import { createContext, runInContext } from "node:vm";

import { COMMON_LOCALES, intlPrelude } from "../toolchain/intl.js";
import { SERVICES } from "../toolchain/intl/usage.js";

const [tools = "", only] = process.argv.slice(2);
const [CASES, MAX_SHOWN] = [4000, 12];

let seed = 1;
const random = () => (seed = (seed * 48271) % 0x7fffffff) / 0x7fffffff;
const pick = (items) => items[Math.floor(random() * items.length)];
const some = (choices, chance = 0.4) =>
  Object.fromEntries(
    Object.entries(choices).flatMap(([name, values]) => (random() < chance ? [[name, pick(values)]] : [])),
  );
const words = (text) => text.split(" ");
const call = (service, options, method, ...args) =>
  `new Intl.${service}("${pick(COMMON_LOCALES)}", ${JSON.stringify(options)}).${method}(...${JSON.stringify(args)})`;

const [NUMBERS, TEXTS, STYLES] = ["numeric 2-digit", "short long narrow", "full long medium short"].map(words);
const ZONES = [...Intl.supportedValuesOf("timeZone"), "UTC", "US/Eastern", "asia/kolkata", "Etc/GMT+5", "EST5EDT"];
const time = () => Math.floor(pick([2e12, 2e12, -5e12, 2e13]) * random());
const number = () =>
  pick([0, 1, 2, 5, 21, 1000, 1e6, 1.015, 0.5, random() * 10 ** Math.floor(random() * 14 - 3)]) * pick([1, 1, -1]);
const text = (alphabet) => Array.from({ length: 1 + random() * 4 }, () => pick([...alphabet])).join("");
const anyCharacter = (end) => String.fromCodePoint(Math.floor(random() * end)).replace(/[\p{Cn}\p{Cs}\p{Co}]/u, "a");
const ALPHABETS = words(
  "aAbB12_-.,0 aáàâäåæÄÅoöøœÖzZ sSßšşcčçChHdzž iIıİyüÜuvwñnlł aăâạậeêệđd еёЕийіїгґя αάΑσςω 中文字阿一あアかがカー 가각나a😀 กขเแา่ اأإبةت אבּש कक़खाि",
);
const clock = () => some({ hour12: [true, false], hourCycle: words("h11 h12 h23 h24") }, 0.25);

const SUBJECTS = {
  dateStyles: () =>
    call(
      "DateTimeFormat",
      { ...some({ dateStyle: STYLES, timeStyle: STYLES }, 0.7), ...clock(), timeZone: pick(ZONES) },
      "format",
      time(),
    ),
  dateFields: () => {
    const date = some({ weekday: TEXTS, year: NUMBERS, month: [...NUMBERS, ...TEXTS], day: NUMBERS }, 0.6);
    const hours = pick([
      {},
      { hour: pick(NUMBERS) },
      { hour: pick(NUMBERS), minute: pick(NUMBERS), ...some({ second: NUMBERS }) },
    ]);
    const timeZoneName = words("short long shortOffset longOffset");
    const rare = some({ era: TEXTS, dayPeriod: TEXTS, fractionalSecondDigits: [1, 3], timeZoneName }, 0.1);
    const options = { ...date, ...hours, ...rare, ...clock(), timeZone: pick(ZONES) };
    return call("DateTimeFormat", options, pick(["format", "formatToParts"]), time());
  },
  numbers: () => {
    const currency = { style: "currency", currency: pick(words("USD EUR JPY CHF GBP INR KWD BRL")) };
    const style = pick([
      {},
      { style: "percent" },
      { ...currency, ...some({ currencyDisplay: words("code name narrowSymbol"), currencySign: ["accounting"] }) },
      {
        style: "unit",
        unit: pick([...Intl.supportedValuesOf("unit"), "mile-per-hour", "byte-per-second"]),
        unitDisplay: pick(TEXTS),
      },
    ]);
    const notation = { notation: words("compact compact scientific engineering"), compactDisplay: ["long"] };
    const digits = { maximumFractionDigits: [0, 2, 5], maximumSignificantDigits: [1, 3], minimumIntegerDigits: [2] };
    const rest = some(
      { ...notation, ...digits, signDisplay: words("always never exceptZero"), useGrouping: [false] },
      0.15,
    );
    return call("NumberFormat", { ...style, ...rest }, "format", number());
  },
  plurals: () => call("PluralRules", some({ type: ["ordinal"], minimumFractionDigits: [1] }), "select", number()),
  relativeTimes: () =>
    call(
      "RelativeTimeFormat",
      some({ style: TEXTS, numeric: ["auto"] }),
      "format",
      number(),
      pick(words("second hour days week quarter year")),
    ),
  lists: () => call("ListFormat", some({ style: TEXTS, type: ["disjunction", "unit"] }), "format", [...text("abio8ב")]),
  names: () => {
    const [type, codes] = pick([
      ["region", "US DE CI 419"],
      ["language", "de en-GB zh-Hant pt-BR fr-LU"],
      ["currency", "USD EUR"],
      ["script", "Latn Hans"],
    ]);
    return call("DisplayNames", { type, ...some({ style: TEXTS }, 0.2) }, "of", pick(words(codes)));
  },
  collation: () => {
    const sensitivity = words("base accent case");
    const options = some(
      { sensitivity, numeric: [true], caseFirst: ["upper", "lower"], ignorePunctuation: [true] },
      0.2,
    );
    const alphabet = pick(ALPHABETS);
    const first = text(alphabet);
    return call(
      "Collator",
      options,
      "compare",
      first,
      pick([text(alphabet), first.toUpperCase(), first.slice(0, -1) + text(alphabet)]),
    );
  },
  rootOrder: () =>
    `${JSON.stringify(Array.from({ length: 9 }, () => anyCharacter(pick([0x600, 0x3400, 0x20000]))))}.sort(new Intl.Collator().compare)`,
  normalize: () => {
    const parts = Array.from({ length: 4 }, () =>
      pick([anyCharacter(0x2200), anyCharacter(0x20000), text("ae\u0301\u0323\u0302각각")]),
    );
    return `${JSON.stringify(parts.join("").normalize(pick(["NFC", "NFD"])))}.normalize("${pick(words("NFC NFD NFKC NFKD"))}")`;
  },
  resolvedOptions: () => {
    const fields = {
      weekday: TEXTS,
      year: NUMBERS,
      month: [...NUMBERS, ...TEXTS],
      day: NUMBERS,
      hour: NUMBERS,
      minute: NUMBERS,
    };
    const [service, options] = pick([
      [
        "DateTimeFormat",
        { ...some(pick([fields, { dateStyle: STYLES, timeStyle: STYLES }]), 0.6), ...clock(), timeZone: pick(ZONES) },
      ],
      ["Collator", some({ numeric: [true], sensitivity: ["base"] })],
      ["RelativeTimeFormat", some({ style: TEXTS })],
    ]);
    return `Object.entries(${call(service, options, "resolvedOptions")}).sort()`;
  },
  locales: () => {
    const tag = pick(COMMON_LOCALES) + pick(["", "", "-u-hc-h12", "-u-ca-gregory-nu-latn"]);
    return `new Intl.Locale("${pick([tag, tag.toUpperCase()])}").${pick(words("maximize().toString() minimize().baseName region hourCycle"))}`;
  },
  segments: () => {
    const sample = JSON.stringify(
      Array.from({ length: 4 }, () =>
        pick(["It's ", "3.5", ". A", "👨‍👩‍👧", "🇩🇪", "e\u0301", "\r\n", "क्षि", "a-b", "? "]),
      ).join(""),
    );
    return `[...new Intl.Segmenter("en", { granularity: "${pick(words("grapheme word"))}" }).segment(${sample})]`;
  },
};

const project = fileURLToPath(new URL(".", import.meta.url));
const plugin = createContext({ TextDecoder, fromBase64: (base64) => Buffer.from(base64, "base64") });
runInContext("delete globalThis.Intl; Uint8Array.fromBase64 = fromBase64;", plugin);
runInContext(await intlPrelude({ code: `Intl ${SERVICES.join(" ")}`, project, tools }), plugin);

function answer(code, context) {
  try {
    return JSON.stringify(runInContext(code, context));
  } catch (error) {
    return /does not support/.test(error.message) ? "refused" : error.name;
  }
}

const node = createContext();
for (const [subject, makeCase] of Object.entries(SUBJECTS)) {
  if (only && !only.split(",").includes(subject)) continue;
  let [refused, different] = [0, 0];
  for (let count = 0; count < CASES; count++) {
    const code = makeCase();
    const [ours, nodes] = [answer(code, plugin), answer(code, node)];
    if (ours === "refused") refused++;
    else if (ours !== nodes && different++ < MAX_SHOWN)
      console.log(`  ${code}\n    plugin ${ours}\n    Node   ${nodes}`);
  }
  console.log(`${subject}: of ${CASES}, ${different} differ and ${refused} are refused`);
}
