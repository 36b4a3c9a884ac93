//! Reading a PDF's text. The hayro crates parse the file and its fonts, [`page`] follows each page's
//! drawing instructions, and [`layout`] joins the glyphs into words and lines.

mod fonts;
mod layout;
mod page;
mod state;
#[cfg(test)]
mod tests;

use hayro_font::hayro_syntax::{DecryptionError, LoadPdfError, Pdf};
use toolcrib_sdk::Result;

use self::fonts::Fonts;
use self::page::{MAX_TEXT_BYTES, Reader};
use crate::text::Text;

/// The maximum size of all pages' drawing instructions, decompressed. It bounds a call's time and memory.
const MAX_INSTRUCTION_BYTES: usize = 64 << 20;

/// Returns whether `body` starts as a PDF does, after any byte-order mark or white space.
pub fn has_signature(body: &[u8]) -> bool {
    body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body).trim_ascii_start().starts_with(b"%PDF-")
}

/// Returns the text of each page under a line that gives its number.
///
/// # Errors
/// Fails if the PDF is damaged, needs a password, or has no text that can be read.
pub fn to_text(body: Vec<u8>) -> Result<Text> {
    let is_cut_off = !body.windows(5).rev().take(4096).any(|bytes| bytes == b"%%EOF");
    let pdf = Pdf::new(body).map_err(|error| match error {
        LoadPdfError::Decryption(DecryptionError::PasswordProtected) => {
            "the PDF is encrypted, and needs a password".to_owned()
        }
        LoadPdfError::Decryption(cause) => format!("the PDF is encrypted, and cannot be read: {cause}"),
        LoadPdfError::Invalid => "the PDF is damaged or incomplete, and cannot be read".to_owned(),
    })?;
    let fonts = Fonts::new();
    let mut budget = MAX_INSTRUCTION_BYTES;
    let mut text = Text::default();
    let (mut known, mut unknown, mut has_images) = (0, 0, false);
    let total = pdf.pages().len();
    for (number, page) in (1..).zip(pdf.pages().iter()) {
        let page = Reader::read(page, &fonts, &mut budget);
        (known, unknown) = (known + page.layout.known_glyphs, unknown + page.layout.unknown_glyphs);
        has_images |= page.has_images;
        let content = page.layout.finish();
        let content = match &*content {
            "" if page.has_images => "[This page has only images, and may be a scan.]",
            "" => "[This page has no text.]",
            content => content,
        };
        let separator = if number == 1 { "" } else { "\n\n" };
        text.content += &format!("{separator}[Page {number} of {total}]\n{content}");
        if budget == 0 || (text.content.len() >= MAX_TEXT_BYTES && number < total) {
            text.notes.push(format!("The PDF is too large or complex, so reading stopped in page {number}."));
            break;
        }
    }
    if known == 0 {
        return Err(match () {
            () if budget == 0 => "the PDF's drawings are too complex to read",
            () if unknown > 0 => {
                "the PDF's fonts do not say which characters they show, so its text needs OCR"
            }
            () if is_cut_off || total == 0 => "the PDF is damaged or incomplete, and cannot be read",
            () if has_images => "the PDF has images but no text: it is probably scanned, and needs OCR",
            () => "the PDF has no text: it is blank, damaged, or has only drawings",
        }
        .into());
    }
    if unknown > 0 {
        text.notes.push(format!("The PDF's fonts do not identify {unknown} characters, shown as \u{fffd}."));
    }
    if is_cut_off {
        text.notes.push("The PDF is incomplete, so text may be missing.".to_owned());
    }
    Ok(text)
}
