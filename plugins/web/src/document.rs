//! Telling what kind of document a response holds, and reading it as that kind.

use data_url::mime::Mime;
use encoding_rs::Encoding;
use toolcrib_sdk::Result;
use toolcrib_sdk::http::Response;

use crate::text::Text;
use crate::{charset, html, pdf};

/// The number of bytes at the start that show whether a document is text.
const SAMPLE_BYTES: usize = 1024;

/// Returns the text of a page, a PDF or a text file. The other arguments go to [`html::to_markdown`].
///
/// # Errors
/// Fails if the response is compressed, is of another kind, or cannot be read.
pub fn read(response: Response, page_url: Option<&str>, whole_page: bool) -> Result<Text> {
    if let Some(coding) =
        response.header("content-encoding").filter(|coding| !matches!(*coding, "" | "identity"))
    {
        return Err(format!(
            "the server sent the page compressed with {coding}, which this tool cannot read"
        )
        .into());
    }
    let mime = response.header("content-type").and_then(|value| value.parse::<Mime>().ok());
    let kind = mime.as_ref().map_or(String::new(), |mime| format!("{}/{}", mime.type_, mime.subtype));
    let body = response.body;
    let sample = &body[..body.len().min(SAMPLE_BYTES)];
    let start = encoding_rs::UTF_8.decode(sample).0.trim_start().to_ascii_lowercase();
    let starts_as_page = start.starts_with("<!doctype html") || start.starts_with("<html");

    // A server may answer a PDF's address with a login page, and leave the type as it was.
    if pdf::has_signature(&body) || (kind.ends_with("pdf") && !starts_as_page) {
        return pdf::to_text(body);
    }
    let has_text_type = kind.starts_with("text/") || kind.ends_with("json") || kind.ends_with("xml");
    if !has_text_type && is_binary(sample) {
        let kind = if kind.is_empty() { "binary data" } else { &kind };
        return Err(format!("this is not text but {} bytes of {kind}", body.len()).into());
    }
    let is_html = kind.contains("html")
        || (!has_text_type && starts_as_page)
        || (kind.is_empty()
            && start.starts_with('<')
            && (!start.starts_with("<?xml") || start.contains("<html")));
    let mut text =
        charset::decode(body, mime.as_ref().and_then(|mime| mime.get_parameter("charset")), is_html)?;
    if is_html {
        let page = html::to_markdown(&text.content, page_url, whole_page);
        text = Text { content: page.content, notes: [text.notes, page.notes].concat() };
    } else if text.content.trim().is_empty() {
        text.content.clear();
        text.notes.push("The page has no text.".to_owned());
    }
    Ok(text)
}

/// Applies the MIME Sniffing Standard's test: text has a byte-order mark, or no unusual control bytes.
fn is_binary(sample: &[u8]) -> bool {
    Encoding::for_bom(sample).is_none()
        && sample.iter().any(|byte| matches!(byte, 0..=8 | 11 | 14..=26 | 28..=31))
}
