//! Loading a file, and recognising its content as text, an image or other binary data.

use std::path::Path;
use std::{fs, io};

use toolcrib_sdk::Result;

use crate::paths::explain;

/// The maximum size of a file. Its bytes and its decoded text must both fit in the default memory
/// limit of 256 MiB.
const MAX_FILE_BYTES: u64 = 48 << 20;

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

/// Decodes UTF-8, or UTF-16 with a byte-order mark, and falls back to Latin-1. Returns `None` for
/// binary data, which it recognises by a zero byte near the start.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    Some(match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ if bytes[..bytes.len().min(8192)].contains(&0) => return None,
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => {
            // Only the invalid bytes are read as Latin-1, so the valid UTF-8 around them stays intact.
            let mut text = String::with_capacity(rest.len());
            for chunk in rest.utf8_chunks() {
                text += chunk.valid();
                text.extend(chunk.invalid().iter().map(|&byte| char::from(byte)));
            }
            text
        }
    })
}

/// Returns the MIME type if `bytes` are an image in a format that models accept.
pub fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_supported_encoding_decodes_to_the_same_text() {
        for bytes in [
            &b"n\xc3\xa9"[..],
            b"\xef\xbb\xbfn\xc3\xa9",
            b"\xff\xfen\0\xe9\0",
            b"\xfe\xff\0n\0\xe9",
            b"n\xe9",
        ] {
            assert_eq!(decode(bytes).as_deref(), Some("né"), "{bytes:?}");
        }
    }
}
