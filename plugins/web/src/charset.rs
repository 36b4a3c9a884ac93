//! Decoding a document in the character encoding that it declares.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, REPLACEMENT, UTF_8, WINDOWS_1252};
use html5ever::TokenizerResult;
use toolcrib_sdk::Result;

use crate::html;
use crate::text::Text;

/// The number of bytes at the start that are searched for a declaration. The standard asks pages to
/// declare within 1,024, but browsers also honour a later one.
const HEAD_BYTES: usize = 32 << 10;
/// The number of bytes from which an undeclared encoding is detected.
const SAMPLE_BYTES: usize = 256 << 10;
/// The maximum size of a document that has to be converted to UTF-8, which can triple it.
const MAX_CONVERTED_BYTES: usize = 16 << 20;

/// Decodes `body` by its byte-order mark, else by `header_label` from the `Content-Type` header, else by
/// its `<meta>` tag or XML declaration. With none of them it is UTF-8, or what chardetng detects.
///
/// # Errors
/// Fails if the encoding is one that browsers refuse, or if the document is too large to convert.
pub fn decode(body: Vec<u8>, header_label: Option<&str>, is_html: bool) -> Result<Text> {
    let head = &body[..body.len().min(HEAD_BYTES)];
    let declared = Encoding::for_bom(head)
        .map(|(encoding, _)| encoding)
        .or_else(|| Encoding::for_label(header_label?.as_bytes()))
        .or_else(|| in_document(head, is_html));
    let encoding = declared.unwrap_or_else(|| detect(&body));
    if encoding == REPLACEMENT {
        return Err(
            "the page's charset is an obsolete one that browsers refuse too, such as ISO-2022-KR".into()
        );
    } else if body.len() > MAX_CONVERTED_BYTES && (encoding != UTF_8 || str::from_utf8(&body).is_err()) {
        return Err(
            format!("the page is not UTF-8, and larger than {} MiB", MAX_CONVERTED_BYTES >> 20).into()
        );
    }
    let (content, has_errors) = encoding.decode_with_bom_removal(&body);
    let mut notes = Vec::new();
    if declared.is_none() && encoding != UTF_8 {
        notes.push(format!("The page declares no known charset, and was read as {}.", encoding.name()));
    }
    if has_errors {
        notes.push(format!("Bytes that are not valid {} are shown as \u{fffd}.", encoding.name()));
    }
    Ok(Text { content: content.into_owned(), notes })
}

fn in_document(head: &[u8], is_html: bool) -> Option<&'static Encoding> {
    // A declaration is ASCII, so any encoding of single bytes shows it.
    let head = WINDOWS_1252.decode_without_bom_handling(head).0;
    let encoding = is_html.then(|| in_meta_tag(&head)).flatten().or_else(|| in_xml_declaration(&head))?;
    // By the HTML standard, these cannot be true of a page whose declaration was readable.
    Some(match encoding.name() {
        "UTF-16LE" | "UTF-16BE" => UTF_8,
        "x-user-defined" => WINDOWS_1252,
        _ => encoding,
    })
}

fn in_meta_tag(head: &str) -> Option<&'static Encoding> {
    let parser = html::parse::parser();
    for piece in html::parse::pieces(head) {
        parser.input_buffer.push_back(piece.into());
        loop {
            match parser.tokenizer.feed(&parser.input_buffer) {
                TokenizerResult::Done => break,
                TokenizerResult::Script(_) => {}
                TokenizerResult::EncodingIndicator(label) => {
                    if let Some(encoding) = Encoding::for_label(label.as_bytes()) {
                        return Some(encoding);
                    }
                }
            }
        }
        if html::parse::exceeded_limit(&parser).is_some() {
            break;
        }
    }
    None
}

fn in_xml_declaration(head: &str) -> Option<&'static Encoding> {
    let (declaration, _) = head.trim_start().strip_prefix("<?xml")?.split_once('>')?;
    Encoding::for_label(declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1)?.as_bytes())
}

fn detect(body: &[u8]) -> &'static Encoding {
    if str::from_utf8(body).is_ok() {
        return UTF_8;
    }
    // The detector is slow, and learns nothing from the ASCII at the start.
    let sample = &body[..body.len().min(Encoding::ascii_valid_up_to(body) + SAMPLE_BYTES)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() == body.len());
    detector.guess(None, Utf8Detection::Allow)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_declaration_that_ranks_highest_decides() {
        let late = [b"<style>", &[b' '; 9000][..], b"</style><meta charset=gbk>\xd6\xd0"].concat();
        for (body, header, ending) in [
            (&b"\xff\xfe\xe9\0"[..], Some("utf-8"), "é"),
            (b"\xef\xbb\xbf<meta charset=gbk>\xc3\xa9", Some("koi8-r"), "é"),
            (b"<meta charset=utf-8>\x93\xfa", Some("Shift_JIS"), "日"),
            (b"<meta charset = ' EUC-KR '>\xc7\xd1", Some("nonsense"), "한"),
            (b"<META HTTP-EQUIV=content-type content='text/html; charset=koi8-r'>\xc4\xc1", None, "да"),
            (b"<!-- <meta charset=gbk> --><meta content='charset=gbk'><meta charset=latin1>\x80", None, "€"),
            (b"<script>'<meta charset=gbk>'</script><meta charset=x><meta charset=cp1251>\xe4", None, "д"),
            (b"<meta charset=utf-16>\xc3\xa9", None, "é"),
            (b"<?xml version='1.0' encoding = \"ISO-8859-7\"?><a>\xe1", None, "α"),
            (b"\x1b$BF|\x1b(B", Some("iso-2022-jp"), "日"),
            (&late, None, "中"),
            (b"\xc3\xa9", None, "é"),
        ] {
            let text = decode(body.to_vec(), header, true).unwrap();
            assert!(text.content.ends_with(ending) && text.notes.is_empty(), "{text:?}");
            assert!(!text.content.starts_with('\u{feff}'));
        }
    }

    #[test]
    fn a_meta_tag_in_plain_text_is_only_text() {
        assert_eq!(decode("<meta charset=gbk>é".into(), None, false).unwrap().content, "<meta charset=gbk>é");
    }

    #[test]
    fn a_detected_encoding_is_named() {
        let text = decode(b"Un caf\xe9 co\xfbte 3 \x80.".to_vec(), None, false).unwrap();
        assert_eq!(text.content, "Un café coûte 3 €.");
        assert_eq!(text.notes, ["The page declares no known charset, and was read as windows-1252."]);
    }

    #[test]
    fn a_false_declaration_is_followed_and_reported() {
        let text = decode(b"caf\xe9".to_vec(), Some("utf-8"), false).unwrap();
        assert_eq!(text.content, "caf\u{fffd}");
        assert_eq!(text.notes, ["Bytes that are not valid UTF-8 are shown as \u{fffd}."]);
    }

    #[test]
    fn an_encoding_that_browsers_refuse_is_an_error() {
        let error = decode(b"<meta charset=hz-gb-2312>".to_vec(), None, true).unwrap_err();
        assert!(error.message().contains("obsolete"));
    }
}
