//! Parsing HTML as a browser does, within limits that keep a call inside its memory and time.

use std::cell::Cell;

use dom_query::{Document, NodeId};
use html5ever::ParseOpts;
use html5ever::driver::Parser;
use html5ever::tendril::TendrilSink;
use html5ever::tree_builder::Tracer;

/// The maximum number of elements, texts and comments. Each takes about 200 bytes of memory.
const MAX_NODES: usize = 500_000;
/// The maximum depth of nesting. The parser searches all open elements for each new one.
const MAX_DEPTH: usize = 1_000;
/// The maximum size of a page, which is in memory several times over.
const MAX_BYTES: usize = 16 << 20;
/// Small, because a few bytes of misnested markup can make the parser copy every open element.
const PIECE_BYTES: usize = 256;

/// Returns a parser that reads `<noscript>` as markup, because scripts do not run here.
pub fn parser() -> Parser<Document> {
    let mut options = ParseOpts::default();
    options.tree_builder.scripting_enabled = false;
    html5ever::parse_document(Document::default(), options)
}

/// Parses `html` up to its end or the first limit. In the second case, a note names the limit.
pub fn parse(html: &str) -> (Document, Option<String>) {
    let mut parser = parser();
    let mut done = 0;
    for piece in pieces(html) {
        let is_too_large =
            || (done >= MAX_BYTES).then(|| format!("it is larger than {} MiB", MAX_BYTES >> 20));
        if let Some(limit) = exceeded_limit(&parser).or_else(is_too_large) {
            let percent = done as u64 * 100 / html.len() as u64;
            let note = format!("Only the first {percent}% of the page was read, because {limit}.");
            // Finishing would turn a tag that was cut in two into text.
            return (parser.tokenizer.sink.sink, Some(note));
        }
        parser.process(piece.into());
        done += piece.len();
    }
    (parser.finish(), None)
}

/// Splits `html` into the pieces between which the limits are checked.
pub fn pieces(mut html: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let piece;
        (piece, html) = html.split_at(html.ceil_char_boundary(PIECE_BYTES));
        (!piece.is_empty()).then_some(piece)
    })
}

/// Describes the limit that the parser's tree exceeds, if any.
pub fn exceeded_limit(parser: &Parser<Document>) -> Option<String> {
    let document = &parser.tokenizer.sink.sink;
    // Nothing reads the syntax errors, and there can be one for each byte.
    document.errors.borrow_mut().clear();
    let open_elements = Counter::default();
    parser.tokenizer.sink.trace_handles(&open_elements);
    if document.tree.len() > MAX_NODES {
        Some(format!("it has more than {MAX_NODES} elements and texts"))
    } else {
        (open_elements.0.get() > MAX_DEPTH)
            .then(|| format!("its elements are nested more than {MAX_DEPTH} deep"))
    }
}

/// Counts the elements that the parser holds open. One that formats text, such as `<b>`, can count twice.
#[derive(Default)]
struct Counter(Cell<usize>);

impl Tracer for Counter {
    type Handle = NodeId;

    fn trace_handle(&self, _: &NodeId) {
        self.0.update(|count| count + 1);
    }
}
