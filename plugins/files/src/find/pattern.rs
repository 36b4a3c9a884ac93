//! A regular expression that is written for one line, and searches many lines at once.

use std::ops::Range;

use regex_automata::{Input, meta};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{
    Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look, Repetition,
};
use toolcrib_sdk::Result;

pub struct Pattern {
    regex: meta::Regex,
    /// Whether only ASCII characters decide a match.
    is_ascii: bool,
}

impl Pattern {
    pub fn new(pattern: &str, ignore_case: bool) -> Result<Pattern> {
        let parsed = ParserBuilder::new().case_insensitive(ignore_case).build().parse(pattern)?;
        let mut is_ascii = true;
        let regex = meta::Builder::new()
            .build_from_hir(&within_a_line(parsed, &mut is_ascii))
            .map_err(|_| "`pattern` is too large; use fewer or smaller repetitions")?;
        Ok(Pattern { regex, is_ascii })
    }

    /// Whether `bytes`, in any encoding that extends ASCII, are known to have no match without decoding them.
    pub fn rules_out(&self, bytes: &[u8]) -> bool {
        // For patterns such as `(?i)needle`, `is_match` falls back to an engine that is ten times slower.
        (self.is_ascii || bytes.is_ascii())
            && self.regex.search_half(&Input::new(bytes).earliest(true)).is_none()
    }

    /// Returns the first matching line from `start` on, which must be the start of a line.
    pub fn next_line(&self, text: &str, mut start: usize) -> Option<Range<usize>> {
        while start < text.len() {
            let end = self.regex.search_half(&Input::new(text).range(start..).earliest(true))?.offset();
            let line = line_at(text, memchr::memrchr(b'\n', &text.as_bytes()[..end]).map_or(0, |at| at + 1));
            // The match may have relied on the line's ending, which is no part of the line.
            if !line.is_empty() && self.start_in(without_ending(&text[line.clone()])).is_some() {
                return Some(line);
            }
            start = line.end.max(start + 1);
        }
        None
    }

    pub fn start_in(&self, line: &str) -> Option<usize> {
        self.regex.find(line).map(|found| found.start())
    }
}

/// The line that begins at `start`, with its ending.
fn line_at(text: &str, start: usize) -> Range<usize> {
    start..memchr::memchr(b'\n', &text.as_bytes()[start..]).map_or(text.len(), |at| start + at + 1)
}

fn without_ending(line: &str) -> &str {
    line.lines().next().unwrap_or_default()
}

/// Makes anchors match at the ends of each line, and keeps matches from crossing a line feed.
fn within_a_line(hir: Hir, is_ascii: &mut bool) -> Hir {
    let mut each = |parts: Vec<Hir>| parts.into_iter().map(|part| within_a_line(part, is_ascii)).collect();
    match hir.into_kind() {
        HirKind::Concat(parts) => Hir::concat(each(parts)),
        HirKind::Alternation(parts) => Hir::alternation(each(parts)),
        HirKind::Capture(group) => within_a_line(*group.sub, is_ascii),
        HirKind::Repetition(repetition) => Hir::repetition(Repetition {
            sub: Box::new(within_a_line(*repetition.sub, is_ascii)),
            ..repetition
        }),
        HirKind::Empty => Hir::empty(),
        HirKind::Literal(literal) if literal.0.contains(&b'\n') => Hir::fail(),
        HirKind::Literal(literal) => {
            *is_ascii &= literal.0.is_ascii();
            Hir::literal(literal.0)
        }
        HirKind::Class(Class::Unicode(mut class)) => {
            *is_ascii &= class.is_ascii();
            class.difference(&ClassUnicode::new([ClassUnicodeRange::new('\n', '\n')]));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Class(Class::Bytes(mut class)) => {
            class.difference(&ClassBytes::new([ClassBytesRange::new(b'\n', b'\n')]));
            Hir::class(Class::Bytes(class))
        }
        HirKind::Look(Look::Start | Look::StartLF | Look::StartCRLF) => Hir::look(Look::StartCRLF),
        HirKind::Look(Look::End | Look::EndLF | Look::EndCRLF) => Hir::look(Look::EndCRLF),
        HirKind::Look(word_boundary) => {
            *is_ascii = false;
            Hir::look(word_boundary)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lines_found_are_those_that_match_alone() {
        let patterns = [
            "",
            "^",
            "$",
            "^$",
            "a$",
            r"\Ab",
            r"a\z",
            "(?-m)^b$",
            r"a\s+b",
            r"\s$",
            "a.$",
            "[^a]$",
            "(?s)a.b",
            r"a\nb",
            r"\bé\b",
            r"\B",
            "^.{3}$",
            "a*",
            r"\r",
            r"(?-u:\s)b",
            "b|^$",
            "a.*b|c",
        ];
        for text in ["a\nb\n", "a\r\nb\r\n\r\n", "\n\na b\né\nba", "a \r\n c\naéb\n\nb"] {
            for source in patterns {
                let (pattern, alone) =
                    (Pattern::new(source, false).unwrap(), meta::Regex::new(source).unwrap());
                let found = std::iter::successors(pattern.next_line(text, 0), |line| {
                    pattern.next_line(text, line.end)
                });
                let found: Vec<_> = found.map(|line| without_ending(&text[line])).collect();
                let expected: Vec<_> = text.lines().filter(|line| alone.is_match(line)).collect();
                assert_eq!(found, expected, "{source} in {text:?}");
            }
        }
    }
}
