//! Text files as editors save them: UTF-8 or UTF-16, with or without a byte-order mark.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::text::size;

pub(crate) fn read(path: &Path, max_bytes: usize) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(max_bytes as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| error.to_string())? > max_bytes {
        return Err(format!("it is larger than {}", size(max_bytes)));
    }
    decode(&bytes)
}

/// A file's bytes as text.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let unmarked = match bytes {
        [1..=127, 0, ..] => encoding_rs::UTF_16LE,
        [0, 1..=127, ..] => encoding_rs::UTF_16BE,
        _ => encoding_rs::UTF_8,
    };
    match unmarked.decode(bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (text, _, true) => {
            let line =
                text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or_default()
                    + 1;
            Err(format!("line {line} is not UTF-8 or UTF-16; save it as UTF-8"))
        }
    }
}
