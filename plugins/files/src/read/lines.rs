//! Choosing the lines of a text that one call returns.

use std::io;
use std::path::Path;

use shared::paths::explain;
use toolcrib_sdk::Result;

use crate::budget::Budget;
use crate::disk::Disk;
use crate::window::Window;

/// The maximum size of the text that is returned from one file. It is about 25,000 tokens, so that one
/// call cannot fill a model's context.
pub const MAX_TEXT_BYTES: usize = 100_000;

pub struct Selection {
    pub first: u64,
    pub max_lines: usize,
    pub tail: Option<usize>,
    pub line_numbers: bool,
}

impl Selection {
    pub fn of_text(&self, text: &str) -> Result<String> {
        let is_cr_only = !text.contains('\n') && text.contains('\r');
        if is_cr_only { self.select(&text.replace('\r', "\n"), 1, true) } else { self.select(text, 1, true) }
    }

    /// Reads only as much of a file as the selection needs.
    pub fn of_large_file(&self, path: &Path, size: u64) -> Result<String> {
        // A tail is found from the end, unless its lines must be counted. UTF-16 needs an even offset.
        let is_from_end = self.tail.is_some() && !self.line_numbers;
        let offset = if is_from_end { size.saturating_sub(4 * MAX_TEXT_BYTES as u64) / 2 * 2 } else { 0 };
        let (text, first_line, is_to_end) = self.scan(path, offset).map_err(|error| explain(path, error))?;
        match self.tail {
            Some(count) if is_from_end => {
                // The first line is probably incomplete.
                let text = text.split_once('\n').map(|(_, rest)| rest).filter(|rest| !rest.is_empty());
                let text =
                    text.ok_or_else(|| format!("{}: the last line is too long to read", path.display()))?;
                let fitting = fitting_tail(text, count);
                let notice = if fitting < count {
                    format!("[Only the last {fitting} lines fit.]\n")
                } else {
                    String::new()
                };
                Ok(notice + &Selection { tail: Some(fitting), ..*self }.of_text(text)?)
            }
            _ => self.select(&text, first_line, is_to_end),
        }
    }

    /// Returns text that covers the selection, the number of its first line, and whether it ends the file.
    fn scan(&self, path: &Path, offset: u64) -> io::Result<(String, u64, bool)> {
        let file = Disk::new().open(&path.to_string_lossy(), true)?;
        let head = file.read_block(0)?;
        let mut window = Window::open(file, head, offset, 1, 0)?
            .ok_or_else(|| io::Error::other("it is binary data, and too large to attach"))?;
        let (mut text, mut first_line, mut budget) = (String::new(), 1, Budget::new());
        let size = path.metadata()?.len();
        budget.has_progressed = true;
        loop {
            let is_too_early = match (window.lines, self.tail) {
                (None, _) => false,
                (Some(lines), None) => window.first_line + lines as u64 <= self.first,
                (Some(_), Some(_)) => {
                    window.offset + (window.bytes().len() + 4 * MAX_TEXT_BYTES) as u64 <= size
                }
            };
            if text.is_empty() {
                first_line = window.first_line;
            }
            if !is_too_early {
                text += &window.text();
            } else if budget.is_spent(0) {
                return Err(io::Error::other(format!("there was time to reach only line {first_line}")));
            }
            if self.tail.is_none()
                && window.lines.is_some()
                && window.first_line >= self.first
                && text.len() > 4 * MAX_TEXT_BYTES
            {
                return Ok((text, first_line, false));
            } else if !window.advance()? {
                return Ok((text, first_line, true));
            }
        }
    }

    /// Selects from `text`, which starts at line `base`, and says where to continue if more remains.
    fn select(&self, text: &str, base: u64, is_to_end: bool) -> Result<String> {
        let total = base - 1 + text.lines().count() as u64;
        let (first, max_lines) = match self.tail {
            Some(count) => (total + 1 - fitting_tail(text, count) as u64, count),
            None => (self.first, self.max_lines),
        };
        if total == 0 {
            return Ok("[The file is empty.]".to_owned());
        } else if first > total {
            return Err(format!("the file ends at line {total}").into());
        }
        let (mut part, mut size, mut next) = (String::new(), 0, first);
        if self.tail.is_some_and(|count| first > 1 && total + 1 - first < count as u64) {
            part = format!("[Only the lines from {first} on fit.]\n");
        }
        for line in text.split_inclusive('\n').skip((first - base) as usize).take(max_lines) {
            size += line.len();
            if size > MAX_TEXT_BYTES && next > first {
                break;
            }
            if self.line_numbers {
                part += &format!("{next}\t");
            }
            part += &line[..line.floor_char_boundary(MAX_TEXT_BYTES)];
            if size > MAX_TEXT_BYTES {
                // This one line exceeds the limit. It is truncated, or no call could get beyond it.
                part += &format!("\n[Line {next} is cut short: it has {} bytes.]\n", line.len());
            }
            next += 1;
        }
        if next <= total || !is_to_end {
            let of_total = if is_to_end { format!(" of {total}") } else { String::new() };
            part += &format!("[Lines {first} to {}{of_total}. Continue with start_line {next}.]", next - 1);
        }
        Ok(part)
    }
}

/// How many of the last `count` lines fit in one result. It is at least one.
fn fitting_tail(text: &str, count: usize) -> usize {
    let sizes = text.split_inclusive('\n').rev().take(count).scan(0, |size, line| {
        *size += line.len();
        Some(*size)
    });
    sizes.take_while(|&size| size <= MAX_TEXT_BYTES).count().max(1)
}
