//! Detecting a page's character encoding, and decoding it.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// The number of bytes at the start of a page that are searched for `<meta charset>`.
const HEAD_BYTES: usize = 2048;

/// Decodes `body`. The encoding comes from the first of these that gives one: a byte-order mark, the
/// `Content-Type` header, a `<meta>` tag, or a guess from the bytes.
pub fn decode(body: &[u8], content_type: &str) -> String {
    let from_meta_tag = || {
        let head = String::from_utf8_lossy(&body[..body.len().min(HEAD_BYTES)]).to_ascii_lowercase();
        // A page whose tag is readable as ASCII cannot be UTF-16, whatever the tag says.
        // `output_encoding` turns that claim into UTF-8.
        head.split("<meta")
            .skip(1)
            .find_map(|tag| declared_encoding(tag.split('>').next()?))
            .map(Encoding::output_encoding)
    };
    let guess = || if str::from_utf8(body).is_ok() { UTF_8 } else { WINDOWS_1252 };
    declared_encoding(content_type).or_else(from_meta_tag).unwrap_or_else(guess).decode(body).0.into_owned()
}

/// Returns the encoding that `charset=` names in a header value or a tag.
fn declared_encoding(text: &str) -> Option<&'static Encoding> {
    let value = text.split_once("charset")?.1.trim_start_matches([' ', '=', '"', '\'']);
    Encoding::for_label(value.split([' ', ';', '"', '\'', '/']).next()?.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_source_of_the_encoding_is_used() {
        for (body, content_type, ending) in [
            (&b"\xff\xfe\xe9\0"[..], "text/html; charset=utf-8", "é"),
            (b"<meta charset=utf-8>\x93\xfa", "text/html; charset=\"shift_jis\"", "日"),
            (b"<meta name=a><META content='text/html; charset=koi8-r'>\xc4\xc1", "text/html", "да"),
            (b"\xc3\xa9", "", "é"),
            (b"\x80 \xe9", "text/plain; charset=nonsense", "€ é"),
        ] {
            let text = decode(body, content_type);
            assert!(text.ends_with(ending), "{text}");
        }
    }
}
