//! Reads lines from an untrusted peer, with a limit on their length.

use std::io;

use rmcp::model::RequestId;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

/// The size of one read, and the capacity that is kept between lines. It is a pipe's usual capacity.
const BUFFER_SIZE: usize = 64 << 10;
/// The maximum number of bytes of a message's top level that are searched for its id.
const MAX_OUTLINE: usize = 4096;

pub enum Line<'a> {
    Whole(&'a [u8]),
    /// The line exceeded the limit and was skipped. This is its JSON-RPC id, if one was found.
    TooLong(Option<RequestId>),
}

pub struct Lines<R> {
    input: BufReader<R>,
    limit: usize,
    line: Vec<u8>,
    /// Set while the rest of a long line is being skipped.
    skipping: Option<Outline>,
    /// Whether `line` has been returned, and so must be cleared before the next read.
    is_delivered: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub fn new(input: R, limit: usize) -> Lines<R> {
        let input = BufReader::with_capacity(BUFFER_SIZE, input);
        Lines { input, limit, line: Vec::new(), skipping: None, is_delivered: false }
    }

    /// Moves out the line that was returned last, so that a long one need not be copied.
    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.line)
    }

    /// The next line, or `None` at the end of the input. It is cancel safe.
    pub async fn next(&mut self) -> io::Result<Option<Line<'_>>> {
        if std::mem::take(&mut self.is_delivered) {
            self.line.clear();
            self.line.shrink_to(BUFFER_SIZE);
        }
        loop {
            let read = self.input.fill_buf().await?;
            if read.is_empty() {
                if self.line.is_empty() && self.skipping.is_none() {
                    return Ok(None);
                }
                break;
            }
            let end = memchr::memchr(b'\n', read);
            let part = &read[..end.unwrap_or(read.len())];
            if self.skipping.is_none() && self.line.len() + part.len() > self.limit {
                self.skipping = Some(Outline::of(&std::mem::take(&mut self.line)));
            }
            match &mut self.skipping {
                Some(outline) => outline.add(part),
                None => self.line.extend_from_slice(part),
            }
            let used = part.len() + usize::from(end.is_some());
            self.input.consume(used);
            if end.is_some() {
                break;
            }
        }
        self.is_delivered = true;
        Ok(Some(match self.skipping.take() {
            Some(outline) => Line::TooLong(outline.id()),
            None => Line::Whole(self.line.trim_ascii_end()),
        }))
    }
}

/// The top level of a JSON object, with each nested value emptied. It finds the id of a message
/// that is too large or too deep to parse, so that the request can fail at once and not time out.
#[derive(Default)]
pub struct Outline {
    text: Vec<u8>,
    depth: usize,
    in_string: bool,
    is_escaped: bool,
}

impl Outline {
    pub fn of(bytes: &[u8]) -> Outline {
        let mut outline = Outline::default();
        outline.add(bytes);
        outline
    }

    fn add(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let before = self.depth;
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' if self.in_string => self.is_escaped = true,
                b'"' => self.in_string = !self.in_string,
                b'{' | b'[' if !self.in_string => self.depth += 1,
                b'}' | b']' if !self.in_string => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if before.min(self.depth) <= 1 && self.text.len() < MAX_OUTLINE {
                self.text.push(byte);
            }
        }
    }

    pub fn id(&self) -> Option<RequestId> {
        RequestId::deserialize(serde_json::from_slice::<Value>(&self.text).ok()?.get("id")?).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_long_line_is_skipped_with_its_id_and_the_lines_around_it_are_intact() {
        let long = format!(r#"{{"params":{{"id":1,"text":"\"}}{}"}},"id":7}}"#, "x".repeat(3 * BUFFER_SIZE));
        let input = format!("first\r\n{long}\nlast");
        let mut lines = Lines::new(input.as_bytes(), 100);
        assert!(matches!(lines.next().await, Ok(Some(Line::Whole(b"first")))));
        assert!(matches!(lines.next().await, Ok(Some(Line::TooLong(Some(RequestId::Number(7)))))));
        assert!(matches!(lines.next().await, Ok(Some(Line::Whole(b"last")))));
        assert!(matches!(lines.next().await, Ok(None)));
    }
}
