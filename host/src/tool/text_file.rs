//! Reads a text file of bounded size.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::text;

pub(crate) fn read(path: &Path, max_bytes: usize) -> io::Result<String> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(max_bytes as u64 + 1).read_to_end(&mut bytes)? > max_bytes {
        let message = format!("it is larger than {}", text::size(max_bytes));
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
    }
    text::decode(&bytes)
}
