//! Searching the text of files.

use std::io;
use std::ops::ControlFlow::{self, Break, Continue};
use std::ops::Range;

use encoding_rs::Encoding;
use toolcrib_sdk::{Result, tool};

use super::pattern::Pattern;
use super::position::Position;
use super::report::Stop;
use super::scope::Scope;
use super::walk::{Entry, Walk};
use crate::disk::Kind;
use crate::window::Window;

/// The number of bytes of a matching line that are shown on each side of the match's start.
const EXCERPT_BYTES: usize = 150;
const MAX_CONTEXT: usize = 100;
/// The size up to which a file is searched with no check of the budget but the walk's.
const SMALL_BYTES: usize = 16 << 10;
/// About what it costs to search a byte, and to detect a file's encoding.
const BYTE_FUEL: u64 = 30;
const DETECTION_FUEL: u64 = 20_000_000;

/// Searches text files for a regular expression, and gives each matching line as path:number: text.
/// It does not follow links. It skips what .gitignore names, hidden folders, node_modules and target,
/// unless `path` names one. To find files by name, use `list_files`.
///
/// # Arguments
/// * `pattern` - A regular expression without look-around or backreferences. It matches within one line.
/// * `path` - The folder or file to search. The default is every folder that this tool can access.
/// * `glob` - Search only files that match, such as `*.{md,txt}` or `src/**/test_*`.
/// * `ignore_case` - Match capital and small letters alike.
/// * `limit` - The maximum number of matching lines to return.
/// * `context` - How many lines to show before and after each match, as path-number- text.
/// * `exclude` - Globs of files and folders to leave out.
/// * `include_ignored` - Also search what is skipped by default.
/// * `resume` - Where to go on, from a result that stopped early. Keep the other arguments the same.
#[tool(read_only, no_cache, capabilities = ["files"], needs = {"dirs": [{"guest": "/files", "write": false}]})]
#[expect(clippy::too_many_arguments, reason = "they are the tool's schema")]
fn search_files(
    pattern: &str,
    path: Option<&str>,
    glob: Option<&str>,
    #[default] ignore_case: bool,
    #[default(100)] limit: usize,
    #[default]
    #[schemars(range(max = MAX_CONTEXT))]
    context: usize,
    #[default] exclude: Vec<String>,
    #[default] include_ignored: bool,
    resume: Option<&str>,
) -> Result<String> {
    let search = Search { pattern: Pattern::new(pattern, ignore_case)?, context: context as u64 };
    let from = Position::from_argument(resume)?;
    let scope =
        Scope { path, glob, exclude: &exclude, depth: usize::MAX, include_ignored, every_folder: false };
    let mut walk = Walk::new(scope, limit);
    let stop = walk.run(&from, &mut |walk, entry| {
        if entry.kind != Kind::File {
            return Continue(());
        }
        search.file(walk, entry, if entry.is_resumed { from.within_file } else { [0; 3] }).unwrap_or_else(
            |_| {
                walk.report.unreadable += 1;
                Continue(())
            },
        )
    })?;
    Ok(walk.report.finish(stop))
}

struct Search {
    pattern: Pattern,
    context: u64,
}

impl Search {
    /// Each window reports a range of lines, and holds `context` more on both sides of that range. So
    /// the window alone decides which of those lines are near a match, and a call can resume at any.
    fn file(&self, walk: &mut Walk, entry: &Entry, from: [u64; 3]) -> io::Result<ControlFlow<Stop>> {
        let [offset, first_line, mut next_line] = from;
        let file = walk.disk.open(entry.path, entry.depth == 0)?;
        let head = file.read_block(0)?;
        // Most files are small and have no match, and need no other pass over their bytes.
        if head.len() <= SMALL_BYTES && Encoding::for_bom(&head).is_none() && self.pattern.rules_out(&head) {
            return Ok(Continue(()));
        }
        let Some(mut window) =
            Window::open(file, head, offset, first_line.max(1), 2 * self.context as usize)?
        else {
            return Ok(Continue(()));
        };
        loop {
            let (offset, first_line) = (window.offset, window.first_line);
            let position = |line| Position { within_file: [offset, first_line, line], ..entry.position() };
            let end_line = window.lines.map_or(u64::MAX, |lines| first_line + lines as u64 - self.context);
            if walk.budget.is_spent(window.bytes().len() as u64 * BYTE_FUEL) {
                return Ok(Break(Stop::Spent(position(next_line))));
            }
            if window.is_utf16() || !self.pattern.rules_out(window.bytes()) {
                let text = match window.text_if_known() {
                    Some(text) => text,
                    None if walk.budget.is_spent(DETECTION_FUEL) => {
                        return Ok(Break(Stop::Spent(position(next_line))));
                    }
                    None => {
                        let text = window.text();
                        walk.budget.forget_step();
                        text
                    }
                };
                if let Break(stop) =
                    self.lines(walk, entry.path, &text, first_line, next_line..end_line, position)
                {
                    return Ok(Break(stop));
                }
            }
            walk.budget.has_progressed = true;
            next_line = next_line.max(end_line);
            if !window.advance()? {
                return Ok(Continue(()));
            }
        }
    }

    /// Reports those of the lines in `wanted` that match or are near a match.
    fn lines(
        &self,
        walk: &mut Walk,
        path: &str,
        text: &str,
        first_line: u64,
        mut wanted: Range<u64>,
        position: impl Fn(u64) -> Position,
    ) -> ControlFlow<Stop> {
        let (mut number, mut counted) = (first_line, 0);
        let mut next = self.pattern.next_line(text, 0);
        while let Some(line) = next {
            next = self.pattern.next_line(text, line.end);
            number += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..line.start]).count() as u64;
            counted = line.start;
            let before = self.context.min(number.saturating_sub(wanted.start)) as usize;
            let before: Vec<_> = text[..line.start].lines().rev().take(before).collect();
            let first = number - before.len() as u64;
            if number >= wanted.start && first < wanted.end {
                if walk.report.is_full() {
                    return Break(Stop::Full(position(first)));
                } else if walk.budget.is_spent(0) {
                    return Break(Stop::Spent(position(first)));
                }
            }
            let after = &text[line.start..next.as_ref().map_or(text.len(), |next| next.start)];
            let group = before.into_iter().rev().chain(after.lines().take(1 + self.context as usize));
            for (at, line) in (first..).zip(group).filter(|(at, _)| wanted.contains(at)) {
                if at == number {
                    let excerpt = excerpt(line, self.pattern.start_in(line).unwrap_or(0));
                    walk.report.add_result(&format!("{path}:{at}: {excerpt}"));
                } else {
                    walk.report.add_line(&format!("{path}-{at}- {}", excerpt(line, 0)));
                }
                walk.budget.has_progressed = true;
            }
            let shown = after.lines().take(1 + self.context as usize).count();
            wanted.start = wanted.start.max(number + shown as u64);
        }
        Continue(())
    }
}

/// Returns the part of `line` around a match, with an ellipsis wherever it was cut.
fn excerpt(line: &str, match_start: usize) -> String {
    let start = line.floor_char_boundary(match_start.saturating_sub(EXCERPT_BYTES));
    let end = line.ceil_char_boundary(start + 2 * EXCERPT_BYTES);
    let ellipsis = |cut: bool| if cut { "…" } else { "" };
    format!("{}{}{}", ellipsis(start > 0), line[start..end].trim(), ellipsis(end < line.len()))
}
