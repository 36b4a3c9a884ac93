//! Loading a file, and decoding its text.

use std::borrow::Cow;
use std::path::Path;
use std::{fs, io};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use toolcrib_sdk::{Error, Result};

use crate::paths::explain;

/// The maximum size of a file. Its bytes and its decoded text must both fit in the default memory
/// limit of 256 MiB.
pub const MAX_FILE_BYTES: u64 = 48 << 20;
/// The number of bytes from which a legacy encoding is detected.
const SAMPLE_BYTES: usize = 8 << 10;

/// Reads a whole file.
///
/// # Errors
/// Fails if `path` is not a regular file, cannot be read, or exceeds [`MAX_FILE_BYTES`].
pub fn load(path: &Path) -> Result<Vec<u8>> {
    let read = fs::metadata(path).and_then(|metadata| match metadata.len() {
        _ if metadata.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        _ if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        0..=MAX_FILE_BYTES => fs::read(path),
        _ => Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20))),
    });
    read.map_err(|error| explain(path, error))
}

/// Whether `bytes` have no byte-order mark, and a zero byte near their start.
pub fn is_binary(bytes: &[u8]) -> bool {
    Encoding::for_bom(bytes).is_none() && bytes[..bytes.len().min(8192)].contains(&0)
}

/// Returns the encoding of `bytes`, or `None` for binary data.
pub fn encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    match Encoding::for_bom(bytes) {
        Some((encoding, _)) => Some(encoding),
        None if is_binary(bytes) => None,
        None if str::from_utf8(bytes).is_ok() => Some(UTF_8),
        None => {
            // The detector is slow, so it gets a sample, from the first byte that is not ASCII.
            let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + SAMPLE_BYTES);
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(&bytes[..end], end == bytes.len());
            // Without a Western domain as its hint, it reads Windows-1252's "£10" as "Ł10".
            Some(detector.guess(Some(b"uk"), Utf8Detection::Allow))
        }
    }
}

/// Returns the text without its byte-order mark, or `None` for binary data.
pub fn decode(bytes: &[u8]) -> Option<Cow<'_, str>> {
    Some(encoding(bytes)?.decode(bytes).0)
}

/// The error for a file that [`decode`] refuses.
pub fn not_text(path: &Path, bytes: &[u8]) -> Error {
    let (name, size) = (path.display(), bytes.len());
    format!("{name}: it is UTF-16 without a byte-order mark, or else {size} bytes of binary data").into()
}

#[cfg(test)]
mod tests {
    use encoding_rs::{SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn each_unicode_encoding_decodes_to_the_same_text() {
        for bytes in [&b"n\xc3\xa9"[..], b"\xef\xbb\xbfn\xc3\xa9", b"\xff\xfen\0\xe9\0", b"\xfe\xff\0n\0\xe9"]
        {
            assert_eq!(decode(bytes).as_deref(), Some("né"), "{bytes:?}");
        }
    }

    #[test]
    fn short_texts_in_legacy_encodings_are_recognised() {
        let western =
            ["5 € “quoted” café", "né", "it’s", "Müller;Straße", "£10", "a\u{a0}b", "naïve", "20°C"];
        let others = [
            (WINDOWS_1251, "Привет, как дела?"),
            (SHIFT_JIS, "今日は天気がいいので、公園へ散歩に行きました。"),
        ];
        for (encoding, text) in western.map(|text| (WINDOWS_1252, text)).into_iter().chain(others) {
            assert_eq!(decode(&encoding.encode(text).0).as_deref(), Some(text));
        }
    }
}
