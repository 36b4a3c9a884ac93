//! A model writes LF whatever the file uses. So passages are found in a view of the text that has only
//! LF, and replaced in the real text.

use std::borrow::Cow;
use std::ops::Range;

pub struct View<'a> {
    real: &'a str,
    pub text: Cow<'a, str>,
    /// The position in `text` of each LF that stands for CRLF.
    shortened: Vec<usize>,
    /// The file's first line ending, if it has any.
    first_ending: Option<&'a str>,
}

impl<'a> View<'a> {
    pub fn new(real: &'a str) -> View<'a> {
        let shortened: Vec<_> =
            real.match_indices("\r\n").enumerate().map(|(count, (at, _))| at - count).collect();
        let (text, first_ending) = match real.find('\n') {
            None if real.contains('\r') => (real.replace('\r', "\n").into(), Some("\r")),
            None => (real.into(), None),
            Some(_) if shortened.is_empty() => (real.into(), Some("\n")),
            Some(at) => {
                (without_crlf(real).into(), Some(if real[..at].ends_with('\r') { "\r\n" } else { "\n" }))
            }
        };
        View { real, text, shortened, first_ending }
    }

    /// A view that changes nothing, for a passage that is about the line endings themselves.
    pub fn exact(real: &'a str) -> View<'a> {
        View { real, text: real.into(), shortened: Vec::new(), first_ending: None }
    }

    pub fn is_mixed(&self) -> bool {
        !self.shortened.is_empty() && self.shortened.len() < self.text.matches('\n').count()
    }

    /// Gives an argument the view's line endings.
    pub fn adapt(&self, argument: &str) -> String {
        match self.first_ending {
            None => argument.to_owned(),
            Some("\r") => argument.replace("\r\n", "\n").replace('\r', "\n"),
            Some(_) => argument.replace("\r\n", "\n"),
        }
    }

    /// Returns the real text with each of the view's ranges replaced. They must be in order.
    pub fn replace(&self, ranges: impl Iterator<Item = Range<usize>>, new: &str) -> String {
        let (mut result, mut copied) = (String::with_capacity(self.real.len() + new.len()), 0);
        for range in ranges {
            // Lines that the two passages share at their ends are not touched.
            let old = &self.text[range.clone()];
            let (old_lines, new_lines) = (old.split_inclusive('\n'), new.split_inclusive('\n'));
            let shared: usize =
                old_lines.rev().zip(new_lines.rev()).take_while(|(a, b)| a == b).map(|(a, _)| a.len()).sum();
            result += self.real_part(copied..range.start);
            copied = range.end - shared;
            // The others take the old lines' endings in turn, and any further ones repeat the last.
            let mut old_ends =
                self.text[range.start..copied].match_indices('\n').map(|(at, _)| range.start + at);
            let mut end = None;
            for line in new[..new.len() - shared].split_inclusive('\n') {
                let Some(content) = line.strip_suffix('\n') else {
                    result += line;
                    break;
                };
                end = old_ends.next().or(end).or_else(|| self.line_end_near(copied));
                result.extend([content, end.map_or("\n", |at| self.real_part(at..at + 1))]);
            }
        }
        result + self.real_part(copied..self.text.len())
    }

    fn line_end_near(&self, position: usize) -> Option<usize> {
        self.first_ending?;
        self.text[position..].find('\n').map(|at| position + at).or_else(|| self.text.rfind('\n'))
    }

    fn real_part(&self, range: Range<usize>) -> &'a str {
        let real = |position| position + self.shortened.partition_point(|&at| at < position);
        &self.real[real(range.start)..real(range.end)]
    }
}

/// Unlike `str::replace`, this allocates once, so that the largest file fits in memory.
fn without_crlf(text: &str) -> String {
    let mut result = String::with_capacity(text.len());
    for (index, part) in text.split("\r\n").enumerate() {
        result.extend([if index == 0 { "" } else { "\n" }, part]);
    }
    result
}
