//! Rewrites a pattern in the syntax that regex engines share.
//!
//! JSON Schema's patterns are JavaScript's, and without the `u` flag JavaScript forgives much that other
//! engines refuse: `[\w-.]`, a bare `{`, needless escapes and surrogates. Servers in other languages add
//! `\Z`, `{,5}` and `[[:alpha:]]`. Each has one sensible reading, which is written here in plain form.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::Regex;

const HIGH: RangeInclusive<u32> = 0xd800..=0xdbff;
const LOW: RangeInclusive<u32> = 0xdc00..=0xdfff;
const ANYTHING: &str = r"[\s\S]";
const NOTHING: &str = r"[^\s\S]";
const POSIX_CLASSES: [(&str, &str); 8] = [
    ("[:alnum:]", "A-Za-z0-9"),
    ("[:alpha:]", "A-Za-z"),
    ("[:digit:]", "0-9"),
    ("[:lower:]", "a-z"),
    ("[:print:]", " -~"),
    ("[:space:]", r"\s"),
    ("[:upper:]", "A-Z"),
    ("[:xdigit:]", "0-9A-Fa-f"),
];

/// Returns an equivalent pattern. One that is already plain, or has no reading, comes back as it was.
pub(crate) fn normalise_pattern(pattern: &str) -> String {
    // In verbose mode, spaces and escapes follow other rules.
    if pattern.starts_with("(?x") {
        return pattern.to_owned();
    }
    let groups = pattern.matches('(').count();
    Reader { rest: pattern, groups, has_seen_high: false }.pattern().unwrap_or_else(|| pattern.to_owned())
}

/// One character or escape, in its new spelling.
struct Atom {
    /// The code of its character, or `None` for a class such as `\w`, an anchor or a back-reference.
    code: Option<u32>,
    text: String,
}

impl Atom {
    fn is_surrogate(&self) -> bool {
        self.code.is_some_and(|code| HIGH.contains(&code) || LOW.contains(&code))
    }
}

/// The members of a character class.
#[derive(Default)]
struct Class {
    members: String,
    /// The characters that start with one of its high surrogates.
    beyond_bmp: String,
    has_low: bool,
}

impl Class {
    fn add(&mut self, first: &Atom, last: Option<&Atom>) -> Option<()> {
        if !first.is_surrogate() && !last.is_some_and(Atom::is_surrogate) {
            self.members += &first.text;
            self.members.extend(last.into_iter().flat_map(|last| ["-", &last.text]));
            return Some(());
        }
        let (start, end) = (first.code?, last.unwrap_or(first).code?);
        if start < *HIGH.start() {
            self.members += &format!(r"{}-\uD7FF", first.text);
        }
        if let Some(last) = last.filter(|_| end > *LOW.end()) {
            self.members += &format!(r"\uE000-{}", last.text);
        }
        let (from, to) = (start.max(*HIGH.start()), end.min(*HIGH.end()));
        if from <= to {
            self.beyond_bmp.extend([paired(from, *LOW.start())?, '-', paired(to, *LOW.end())?]);
        }
        self.has_low |= start <= *LOW.end() && end >= *LOW.start();
        Some(())
    }
}

fn paired(high: u32, low: u32) -> Option<char> {
    char::decode_utf16([high as u16, low as u16]).next()?.ok()
}

struct Reader<'a> {
    rest: &'a str,
    /// At least the number of groups. An escape with a higher number is no back-reference.
    groups: usize,
    has_seen_high: bool,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn skip(&mut self, start: &str) -> bool {
        self.rest.strip_prefix(start).map(|rest| self.rest = rest).is_some()
    }

    /// Consumes the text that `regex` matches at the start.
    fn take(&mut self, regex: &Regex) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_at(regex.find(self.rest)?.end());
        Some(taken)
    }

    fn pattern(&mut self) -> Option<String> {
        static REPEAT: LazyLock<Regex> = LazyLock::new(|| regex(r"^\{([0-9]+(, ?[0-9]*)?|,[0-9]+)\}"));
        let mut written = String::new();
        while !self.rest.is_empty() {
            if let Some(repeat) = self.take(&REPEAT) {
                written += &repeat.replace(' ', "").replace("{,", "{0,");
                continue;
            }
            match self.next()? {
                '[' => written += &self.class()?,
                bare @ ('{' | '}' | ']') => written.extend(['\\', bare]),
                '\\' => match self.escape(false, true)? {
                    atom if atom.is_surrogate() => {
                        let mut class = Class::default();
                        class.add(&atom, None)?;
                        written += &self.write(class, false);
                    }
                    atom => written += &atom.text,
                },
                plain => written.push(plain),
            }
        }
        Some(written)
    }

    /// Reads a class after its `[`.
    fn class(&mut self) -> Option<String> {
        let (is_negated, mut class) = (self.skip("^"), Class::default());
        // `[]` is empty in JavaScript. Elsewhere its `]` is a member, which shows in a second `]` that closes.
        let is_member =
            |after: &str| after.split('[').next().is_some_and(|text| text.replace(r"\]", "").contains(']'));
        if self.rest.strip_prefix(']').is_some_and(is_member) && self.skip("]") {
            class.members += r"\]";
        }
        while !self.skip("]") {
            if let Some((_, members)) = POSIX_CLASSES.iter().find(|(name, _)| self.skip(name)) {
                class.members += members;
                continue;
            }
            // A `-` needs no escape at either end, unless more members will be written after it.
            let is_edge = class.members.is_empty() || self.rest.starts_with("-]");
            let is_alone = !self.rest.starts_with("--") && !class.members.ends_with('-');
            if is_edge && is_alone && class.beyond_bmp.is_empty() && self.skip("-") {
                class.members.push('-');
                continue;
            }
            let first = self.member(true)?;
            if first.code.is_none() || self.rest.starts_with("-]") || !self.skip("-") {
                class.add(&first, None)?;
                continue;
            }
            // In `[\uD800-\uDBFF\uDC00-\uDFFF]`, the two escapes in the middle are not a pair.
            let last = self.member(!first.is_surrogate())?;
            if last.code.is_some() {
                class.add(&first, Some(&last))?;
            } else {
                class.add(&first, None)?;
                class.members.extend([r"\-", &last.text]);
            }
        }
        Some(self.write(class, is_negated))
    }

    fn member(&mut self, may_pair: bool) -> Option<Atom> {
        let member = self.next()?;
        let text = match member {
            '\\' => return self.escape(true, may_pair),
            '[' | '-' => format!(r"\{member}"),
            // Some engines read these as set operators when they are doubled.
            '&' | '~' | '|' if self.rest.starts_with(member) => format!(r"\x{:02X}", member as u32),
            _ => member.into(),
        };
        Some(Atom { code: Some(member as u32), text })
    }

    /// A string here has whole characters only. So a high surrogate stands for each character that starts
    /// with it, and the low one that follows for nothing more. Where JavaScript's two modes disagree on
    /// an emoji, as for `[^\uD800-\uDFFF]`, it matches.
    fn write(&mut self, Class { mut members, beyond_bmp, has_low }: Class, is_negated: bool) -> String {
        if !is_negated {
            members += &beyond_bmp;
            self.has_seen_high |= !beyond_bmp.is_empty();
        }
        // A `^` comes first if the members before it were surrogates.
        let escape = if members.starts_with('^') && !is_negated { "\\" } else { "" };
        match (is_negated, members.is_empty()) {
            (true, true) => ANYTHING.to_owned(),
            (true, false) => format!("[^{members}]"),
            (false, true) if has_low && self.has_seen_high => "(?:)".to_owned(),
            (false, true) if has_low => "[\u{10000}-\u{10ffff}]".to_owned(),
            (false, true) => NOTHING.to_owned(),
            (false, false) => format!("[{escape}{members}]"),
        }
    }

    /// Reads an escape after its backslash.
    fn escape(&mut self, in_class: bool, may_pair: bool) -> Option<Atom> {
        static SET: LazyLock<Regex> = LazyLock::new(|| regex(r"^([dDwWsS]|[pP](\{\D[\w=&]*\}|[CLMNPSZ]))"));
        static ASSERTION: LazyLock<Regex> = LazyLock::new(|| regex(r"^([bB]|[1-9][0-9]*|k<\w+>)"));
        static OCTAL: LazyLock<Regex> = LazyLock::new(|| regex("^([0-3][0-7]{0,2}|[4-7][0-7]?)"));
        static CONTROL: LazyLock<Regex> = LazyLock::new(|| regex("^c[A-Za-z]"));
        let byte = |code: u32| Atom { code: Some(code), text: format!(r"\x{code:02X}") };
        let number =
            self.rest.split(|c: char| !c.is_ascii_digit()).next().and_then(|digits| digits.parse().ok());
        let is_character = in_class || number.is_some_and(|number: usize| number > self.groups);
        if let Some(kept) =
            self.take(&SET).or_else(|| if is_character { None } else { self.take(&ASSERTION) })
        {
            return Some(Atom { code: None, text: format!(r"\{kept}") });
        }
        if let Some(digits) = self.take(&OCTAL) {
            return u32::from_str_radix(digits, 8).ok().map(byte);
        }
        if let Some(control) = self.take(&CONTROL) {
            return Some(byte(u32::from(control.as_bytes()[1] % 32)));
        }
        if let Some(atom) = self.hexadecimal(may_pair) {
            return Some(atom);
        }
        let escaped = self.next()?;
        let kept = |code: char| Atom { code: Some(code as u32), text: format!(r"\{escaped}") };
        Some(match escaped {
            't' => kept('\t'),
            'n' => kept('\n'),
            'v' => kept('\x0b'),
            'f' => kept('\x0c'),
            'r' => kept('\r'),
            'b' => byte(8),
            'A' if !in_class => Atom { code: None, text: "^".into() },
            'z' | 'Z' if !in_class => Atom { code: None, text: "$".into() },
            // Java's and Go's `\Q…\E` would be misread as letters.
            'Q' => return None,
            '&' | '~' if in_class => byte(escaped as u32),
            _ if r"^$\.*+?()[]{}|/".contains(escaped) || (in_class && escaped == '-') => kept(escaped),
            _ => Atom { code: Some(escaped as u32), text: escaped.into() },
        })
    }

    fn hexadecimal(&mut self, may_pair: bool) -> Option<Atom> {
        static CODE: LazyLock<Regex> = LazyLock::new(|| {
            regex(r"^(x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|[xu]\{[[:xdigit:]]{1,6}\})")
        });
        static LOW_HALF: LazyLock<Regex> = LazyLock::new(|| regex(r"^\\u[dD][c-fC-F][[:xdigit:]]{2}"));
        let value =
            |escape: &str| u32::from_str_radix(escape.trim_matches(['\\', 'x', 'u', 'U', '{', '}']), 16).ok();
        let escape = self.take(&CODE)?;
        let mut code = value(escape)?;
        if may_pair
            && HIGH.contains(&code)
            && let Some(low) = self.take(&LOW_HALF)
        {
            code = paired(code, value(low)?)?.into();
        }
        let text = match char::from_u32(code) {
            Some(beyond_bmp) if code > 0xffff => beyond_bmp.into(),
            _ if escape.starts_with('U') || escape.ends_with('}') => format!(r"\u{code:04X}"),
            _ => format!(r"\{escape}"),
        };
        Some(Atom { code: Some(code), text })
    }
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_pattern_is_unchanged() {
        let plain =
            r"^[\w.-]+$ [-a-z] [^-] ^\d{2,4}(a|b)\1\b \p{L}\/\x41\u00e9 [\]\[\\\-^] (?i)(?<n>a)\k<n> [a \";
        for pattern in plain.split(' ') {
            assert_eq!(normalise_pattern(pattern), pattern);
        }
    }

    #[test]
    fn a_forgiven_form_is_written_plainly() {
        for (written, plain) in [
            (r"^[\w-.]+$", r"^[\w\-.]+$"),
            (r"[.-\w]", r"[.\-\w]"),
            ("^{.*}$", r"^\{.*\}$"),
            ("a{,3}b{1, 2}]", r"a{0,3}b{1,2}\]"),
            ("[a[b]", r"[a\[b]"),
            ("[a&&b]", r"[a\x26&b]"),
            ("[+--]", r"[+-\-]"),
            (r"\_\-\<\ \e", "_-< e"),
            (r"[\b\0\cJ\12]", r"[\x08\x00\x0A\x0A]"),
            (r"(a)\1\2\8", r"(a)\1\x028"),
            ("[^][]", r"[\s\S][^\s\S]"),
            ("[^]]", r"[^\]]"),
            (r"\A[[:alpha:]_]\Z", "^[A-Za-z_]$"),
            (r"\uD83D\uDE00\u{1F600}\U0001F600\x{e9}", r"😀😀😀\u00E9"),
            (r"[\uD800-\uDFFF]", "[\u{10000}-\u{10ffff}]"),
            (r"[^\uD800-\uDFFF]", ANYTHING),
            (r"[\uD800-\uDBFF][\uDC00-\uDFFF]", "[\u{10000}-\u{10ffff}](?:)"),
            (r"[a\uD800\uDC00-\uDBFF\uDFFF]", "[a\u{10000}-\u{10ffff}]"),
            (r"[\uD800-\uDBFF\uDC00-\uDFFF]", "[\u{10000}-\u{10ffff}]"),
        ] {
            assert_eq!(normalise_pattern(written), plain, "{written}");
            assert_eq!(normalise_pattern(plain), plain);
        }
    }
}
