//! What a file holds: text in one of the usual encodings, an image, or something else.

use std::path::Path;
use std::{fs, io};

use toolcrib_sdk::Result;

use crate::paths::explain;

/// A file is held whole, and once more when decoded, within the default 256 MiB of memory.
const MAX_BYTES: u64 = 48 << 20;

pub fn load(path: &Path) -> Result<Vec<u8>> {
    let read = fs::metadata(path).and_then(|metadata| match metadata.len() {
        _ if metadata.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        _ if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        0..=MAX_BYTES => fs::read(path),
        _ => Err(io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20))),
    });
    read.map_err(|error| explain(path, error))
}

/// Reads UTF-8, UTF-16 with a byte-order mark, and otherwise Latin-1. `None` for binary data.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    Some(match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ if bytes[..bytes.len().min(8192)].contains(&0) => return None,
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => {
            // Stray bytes are taken one by one, so that they do not spoil the UTF-8 around them.
            let mut text = String::with_capacity(rest.len());
            for chunk in rest.utf8_chunks() {
                text += chunk.valid();
                text.extend(chunk.invalid().iter().map(|&byte| char::from(byte)));
            }
            text
        }
    })
}

/// The MIME type, for the kinds of image that models can see.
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
    fn the_usual_encodings_read_alike() {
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
