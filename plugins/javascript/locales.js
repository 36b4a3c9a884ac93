// The build adds only the parts of `Intl` and the Unicode properties that it finds named in the bundle.
// It cannot see a script, so this file names what scripts commonly use.

new Intl.Collator("en-US").compare("é".normalize("NFD"), "e".toLocaleUpperCase());
new Intl.DateTimeFormat("en-US").format(0);
new Intl.NumberFormat("en-US").format(1);
new Intl.PluralRules("en-US").select(1);
new Intl.ListFormat("en-US").format(["a"]);
new Intl.RelativeTimeFormat("en-US").format(1, "day");

new RegExp(
  "[\\p{L}\\p{Letter}\\p{Lu}\\p{Ll}\\p{M}\\p{Mn}\\p{N}\\p{Nd}\\p{Number}\\p{P}\\p{S}\\p{Z}" +
    "\\p{Diacritic}\\p{Emoji}\\p{Emoji_Presentation}\\p{Extended_Pictographic}]",
  "u",
);
