//! Reading a text file of any size through a window that holds whole lines.

use std::borrow::Cow;
use std::io;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use shared::content::{self, MAX_FILE_BYTES};

use crate::disk::{BLOCK_BYTES, File};

pub struct Window {
    file: File,
    /// The encoding, once a byte-order mark or some text that is not UTF-8 has shown it.
    encoding: Option<&'static Encoding>,
    /// Whether lines end in CR alone, as in Excel's "Macintosh" exports. The buffer then has LF instead.
    is_cr_only: bool,
    /// The window's lines, and then the start of the next line.
    buffer: Vec<u8>,
    /// The number of the buffer's bytes that are in the window.
    length: usize,
    /// The number of lines at the window's end that the next window starts with.
    overlap: usize,
    /// Where the window starts in the file, in bytes.
    pub offset: u64,
    /// The number of the window's first line.
    pub first_line: u64,
    /// The number of lines, which exceeds `overlap`. It is `None` in the file's last window.
    pub lines: Option<usize>,
}

impl Window {
    /// Opens the window at `offset`, where line `first_line` starts. `block` is the file's first block.
    /// Returns `None` for binary data.
    pub fn open(
        file: File,
        mut block: Vec<u8>,
        offset: u64,
        first_line: u64,
        overlap: usize,
    ) -> io::Result<Option<Window>> {
        if content::is_binary(&block) {
            return Ok(None);
        }
        let (encoding, mark_length) = Encoding::for_bom(&block).unzip();
        let is_cr_only =
            !block.contains(&b'\n') && !block.contains(&0) && block.trim_ascii_end().contains(&b'\r');
        let offset = offset.max(mark_length.unwrap_or(0) as u64);
        if offset > 0 {
            block = file.read_block(offset)?;
        }
        let is_last = block.len() < BLOCK_BYTES;
        let mut window = Window {
            file,
            encoding,
            is_cr_only,
            buffer: block,
            length: 0,
            overlap,
            offset,
            first_line,
            lines: None,
        };
        window.fill(is_last)?;
        Ok(Some(window))
    }

    /// Moves to the next lines. Returns `false` if there are none.
    pub fn advance(&mut self) -> io::Result<bool> {
        let Some(lines) = self.lines else { return Ok(false) };
        let passed = self.line_ends(0).nth_back(self.overlap).unwrap_or(self.length);
        self.buffer.drain(..passed);
        self.offset += passed as u64;
        self.first_line = self.first_line.saturating_add((lines - self.overlap) as u64);
        let is_last = self.read_more()?;
        self.fill(is_last)?;
        Ok(true)
    }

    /// The window's lines as they are in the file.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[..self.length]
    }

    pub fn is_utf16(&self) -> bool {
        self.encoding == Some(UTF_16LE) || self.encoding == Some(UTF_16BE)
    }

    /// The window's lines, unless decoding them needs an encoding to be detected first, which is slow.
    pub fn text_if_known(&self) -> Option<Cow<'_, str>> {
        match self.encoding {
            Some(encoding) => Some(encoding.decode_without_bom_handling(self.bytes()).0),
            None => str::from_utf8(self.bytes()).ok().map(Cow::from),
        }
    }

    /// The window's lines.
    pub fn text(&mut self) -> Cow<'_, str> {
        if self.encoding.is_none() && str::from_utf8(self.bytes()).is_err() {
            self.encoding = Some(content::encoding(self.bytes()).unwrap_or(UTF_8));
        }
        self.text_if_known().unwrap_or_default()
    }

    /// Reads until the buffer has more lines than `overlap`, or the file ends.
    fn fill(&mut self, mut is_last: bool) -> io::Result<()> {
        let (mut lines, mut counted) = (0, 0);
        loop {
            if self.is_cr_only {
                self.buffer[counted..]
                    .iter_mut()
                    .filter(|byte| **byte == b'\r')
                    .for_each(|byte| *byte = b'\n');
            }
            if is_last {
                break;
            }
            lines += self.line_ends(counted).count();
            counted = self.buffer.len();
            if lines > self.overlap {
                (self.length, self.lines) = (self.line_ends(0).next_back().unwrap_or(0), Some(lines));
                return Ok(());
            } else if counted as u64 > MAX_FILE_BYTES {
                return Err(io::Error::other(format!("a line is longer than {} MiB", MAX_FILE_BYTES >> 20)));
            }
            is_last = self.read_more()?;
        }
        (self.length, self.lines) = (self.buffer.len(), None);
        Ok(())
    }

    /// Adds a block to the buffer. Returns whether it was the last.
    fn read_more(&mut self) -> io::Result<bool> {
        let block = self.file.read_block(self.offset + self.buffer.len() as u64)?;
        self.buffer.extend(&block);
        Ok(block.len() < BLOCK_BYTES)
    }

    /// The position after each line feed in the buffer, from `start` on.
    fn line_ends(&self, start: usize) -> impl DoubleEndedIterator<Item = usize> {
        let (is_utf16, is_little_endian) = (self.is_utf16(), self.encoding == Some(UTF_16LE));
        let line_feed: &[u8] = if is_little_endian { b"\n\0" } else { b"\0\n" };
        memchr::memchr_iter(b'\n', &self.buffer[start..]).filter_map(move |found| {
            let unit = (start + found) / 2 * 2;
            match is_utf16 {
                true => (self.buffer.get(unit..unit + 2) == Some(line_feed)).then_some(unit + 2),
                false => Some(start + found + 1),
            }
        })
    }
}
