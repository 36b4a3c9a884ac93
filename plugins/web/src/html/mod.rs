//! Converting a page to Markdown: [`parse`] builds the tree, [`style`] and [`content`] prune it, and
//! [`markdown`] writes what remains.
//!
//! The writing is not left to a general converter. Those are made for Markdown that is rendered again,
//! and they drop superscripts, strike-outs, row headers and spans, on which a value's meaning depends.

mod content;
mod markdown;
mod meaning;
pub mod parse;
mod style;
mod table;
#[cfg(test)]
mod tests;
mod writer;

use self::markdown::Scope;
use self::meaning::one_line;
use self::writer::Writer;
use crate::link;
use crate::text::Text;

/// Leaving out at least this many characters is reported.
const MUCH_TEXT: usize = 200;

/// Converts the page's main content, or all that it shows if `whole_page` is set. Links keep their URLs
/// only if there is a `page_url` to resolve them against.
pub fn to_markdown(html: &str, page_url: Option<&str>, whole_page: bool) -> Text {
    let (document, limit_note) = parse::parse(html);
    let mut notes = Vec::from_iter(limit_note);
    let title = one_line(&document.select_single("title:not(svg *)").text());
    let declared_base = document.select_single("base[href]").attr("href").unwrap_or_default();
    let link_base = page_url.map(|page| link::resolve(page, declared_base.trim()));

    let body = document.body().unwrap_or_else(|| document.html_root());
    style::remove_unseen(&body);
    let left_out = if whole_page { 0 } else { content::keep_main(&body) };
    if left_out >= MUCH_TEXT {
        notes.push(format!(
            "Left out {left_out} characters around the main content, such as navigation. \
             Set whole_page to read them."
        ));
    }

    let mut writer = Writer::default();
    markdown::write(&mut writer, &body, Scope { link_base: link_base.as_deref(), ..Scope::default() });
    if writer.is_full() {
        notes.push(format!("Only the first {} MiB of the page's text were read.", writer::MAX_BYTES >> 20));
    }
    let mut content = writer.finish();
    if content.is_empty() {
        notes.push("The page has no text. It may need scripts to run.".to_owned());
    } else if !title.is_empty() && !content.starts_with("# ") {
        content.insert_str(0, &format!("# {title}\n\n"));
    }
    Text { content, notes }
}
