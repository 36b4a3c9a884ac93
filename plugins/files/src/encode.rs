//! Turning text back into the bytes of a file's encoding.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

/// Encodes `text` without adding a byte-order mark.
///
/// # Errors
/// Names the first character that the encoding lacks.
pub fn encode<'a>(text: &'a str, encoding: &'static Encoding) -> Result<Cow<'a, [u8]>, String> {
    // encoding_rs follows the web's standard, which reads UTF-16 but never writes it.
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let to_bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Ok(text.encode_utf16().flat_map(to_bytes).collect());
    }
    match encoding.encode(text) {
        (bytes, _, false) => Ok(bytes),
        _ => {
            let lacking =
                text.matches(|c: char| !c.is_ascii()).find(|character| encoding.encode(character).2);
            let (name, lacking) = (encoding.name(), lacking.unwrap_or_default());
            Err(format!(
                "its encoding is {name}, which has no `{lacking}`; to convert it to UTF-8, write the whole file"
            ))
        }
    }
}
