//! The parts of a text that a tool must leave as they are: its byte-order mark and its line endings.

use std::borrow::Cow;

/// A text as a regular expression should see it: with no byte-order mark, and with LF for CRLF.
pub struct Subject<'a> {
    pub text: Cow<'a, str>,
    bom: &'a str,
    had_crlf: bool,
}

impl<'a> Subject<'a> {
    /// A mark or a carriage return stays in the text if one of `patterns` names it.
    pub fn new(text: &'a str, patterns: &[&str]) -> Subject<'a> {
        let patterns = patterns.concat().to_lowercase();
        let names = |spellings: &[&str]| spellings.iter().any(|spelling| patterns.contains(spelling));
        let (bom, text) = if names(&["\u{feff}", "feff"]) { ("", text) } else { split_bom(text) };
        let had_crlf =
            text.contains('\r') && ending_names(text) == ["CRLF"] && !names(&["\r", r"\r", r"\x0d", "000d"]);
        Subject {
            text: if had_crlf { text.replace("\r\n", "\n").into() } else { text.into() },
            bom,
            had_crlf,
        }
    }

    /// Gives a changed text the original's mark and line endings.
    pub fn restore(&self, changed: &str) -> String {
        self.bom.to_owned() + &changed.replace('\n', if self.had_crlf { "\r\n" } else { "\n" })
    }
}

/// Splits off the byte-order mark that starts some Windows files. The first part is empty if there is none.
pub fn split_bom(text: &str) -> (&str, &str) {
    text.split_at(text.len() - text.trim_start_matches('\u{feff}').len())
}

/// Returns each line with its ending, which is LF, CRLF, CR, or nothing for an unfinished last line.
pub fn lines(mut rest: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let (line, after) = rest.split_at(rest.find(['\r', '\n']).unwrap_or(rest.len()));
        let ending;
        (ending, rest) = after.split_at(if after.starts_with("\r\n") { 2 } else { after.len().min(1) });
        Some((line, ending)).filter(|&parts| parts != ("", ""))
    })
}

/// Names the line endings that `text` has.
pub fn ending_names(text: &str) -> Vec<&'static str> {
    let kinds = [("\r\n", "CRLF"), ("\n", "LF"), ("\r", "CR")].into_iter();
    kinds.filter(|(kind, _)| lines(text).any(|(_, ending)| ending == *kind)).map(|(_, name)| name).collect()
}

/// Puts `new_lines` in place of the lines of `text`, which must be at least as many.
pub fn with_lines(text: &str, new_lines: &[impl AsRef<str>]) -> String {
    let (bom, text) = split_bom(text);
    let mut endings: Vec<&str> = lines(text).map(|(_, ending)| ending).collect();
    // The last ending stays last, so that a final newline is neither added nor lost.
    let last = endings.pop();
    endings.truncate(new_lines.len().saturating_sub(1));
    let parts = new_lines.iter().zip(endings.into_iter().chain(last));
    parts.fold(bom.to_owned(), |joined, (line, ending)| joined + line.as_ref() + ending)
}
