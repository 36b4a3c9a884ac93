//! Bytes to text.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

/// How far into a page its `<meta charset>` is looked for.
const HEAD_BYTES: usize = 2048;

/// Goes by a byte-order mark, then the header, then the page's own word, then its bytes.
pub fn decode(body: &[u8], content_type: &str) -> String {
    let in_page = || {
        let head = String::from_utf8_lossy(&body[..body.len().min(HEAD_BYTES)]).to_ascii_lowercase();
        // A label that could be read as ASCII is wrong if it says UTF-16.
        head.split("<meta")
            .skip(1)
            .find_map(|tag| label(tag.split('>').next()?))
            .map(Encoding::output_encoding)
    };
    let guess = || if str::from_utf8(body).is_ok() { UTF_8 } else { WINDOWS_1252 };
    label(content_type).or_else(in_page).unwrap_or_else(guess).decode(body).0.into_owned()
}

fn label(text: &str) -> Option<&'static Encoding> {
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
