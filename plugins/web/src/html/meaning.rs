//! What each element means in Markdown: the gap around it, the marks on it, or the text that replaces it.

use dom_query::NodeRef;

use super::style::declared;
use super::writer::Gap;

/// The text that goes before and after an element's content.
pub type Mark = (&'static str, &'static str);

const STRUCK: Mark = ("~~", "~~");
const RAISED: Mark = ("<sup>", "</sup>");
const LOWERED: Mark = ("<sub>", "</sub>");

/// Returns what separates the element from the text on either side.
pub fn gap(element: &NodeRef, tag: &str) -> Gap {
    let display = |node: &NodeRef| declared(node, &["display"]).unwrap_or_default();
    match tag {
        "p" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "hr" | "pre" | "xmp" | "listing" | "plaintext"
        | "blockquote" | "table" | "caption" | "dl" | "figure" | "address" | "article" | "aside"
        | "section" | "main" | "nav" | "header" | "footer" | "form" | "fieldset" | "details" | "dialog"
        | "center" | "hgroup" | "search" => Gap::Paragraph,
        "ul" | "ol" | "menu" | "dir" if !element.parent().is_some_and(|parent| parent.has_name("li")) => {
            Gap::Paragraph
        }
        "ul" | "ol" | "menu" | "dir" | "li" | "div" | "dt" | "dd" | "tr" | "td" | "th" | "figcaption"
        | "summary" | "legend" | "frame" | "mtr" => Gap::Line,
        "button" | "label" | "input" | "select" | "optgroup" | "option" | "textarea" | "img" | "svg"
        | "text" | "mtd" => Gap::Space,
        _ => match &*display(element) {
            "block" | "flex" | "grid" | "list-item" | "table" | "table-row" => Gap::Line,
            "table-cell" => Gap::Space,
            _ if element.parent().is_some_and(|parent| matches!(&*display(&parent), "flex" | "grid")) => {
                Gap::Space
            }
            // A style sheet may set it apart, as with the cents of a price.
            _ if element.has_attr("class") => Gap::BetweenDigits,
            _ => Gap::None,
        },
    }
}

/// Returns the marks that only stress the element's text.
pub fn emphasis(tag: &str) -> Option<Mark> {
    match tag {
        "b" | "strong" => Some(("**", "**")),
        "i" | "em" => Some(("*", "*")),
        _ => None,
    }
}

/// Returns the marks without which the element's text would mean something else.
pub fn marks(element: &NodeRef, tag: &str) -> impl Iterator<Item = Mark> {
    let by_tag = match tag {
        "s" | "del" | "strike" => Some(STRUCK),
        "ins" => Some(("<ins>", "</ins>")),
        "sup" => Some(RAISED),
        "sub" => Some(LOWERED),
        "q" => Some(("“", "”")),
        "rt" => Some(("(", ")")),
        "option" => Some(("[", "]")),
        "msqrt" => Some(("√(", ")")),
        _ => None,
    };
    let is_struck = element.has_class("line-through")
        || declared(element, &["text-decoration", "text-decoration-line"])
            .is_some_and(|lines| lines.contains("line-through"));
    let by_alignment = match declared(element, &["vertical-align"]).as_deref() {
        Some("super") => Some(RAISED),
        Some("sub") => Some(LOWERED),
        _ => None,
    };
    [by_tag.or(by_alignment), is_struck.then_some(STRUCK), formula_mark(element)].into_iter().flatten()
}

/// Returns the mark for a part of a MathML formula, which its position in its parent decides.
fn formula_mark(element: &NodeRef) -> Option<Mark> {
    let marks: &[Mark] = match &*element.parent()?.qual_name_ref()?.local {
        "msup" | "mover" => &[("", ""), RAISED],
        "msub" | "munder" => &[("", ""), LOWERED],
        "msubsup" | "munderover" => &[("", ""), LOWERED, RAISED],
        "mfrac" => &[("(", ")"), ("/(", ")")],
        "mroot" => &[("root(", ")"), ("<sub>", "</sub>")],
        _ => return None,
    };
    let earlier = std::iter::successors(element.prev_element_sibling(), NodeRef::prev_element_sibling);
    marks.get(earlier.take(marks.len()).count()).copied()
}

/// Returns the text that stands for an element whose content is not text.
pub fn replacement(element: &NodeRef, tag: &str) -> Option<String> {
    let attribute = |name| element.attr(name).map(|value| one_line(&value)).filter(|value| !value.is_empty());
    let image = |description| format!("(image: {description})");
    match tag {
        "img" | "area" => attribute("alt").or_else(|| attribute("aria-label")).map(image),
        "frame" => attribute("src").map(|address| format!("(frame: {address})")),
        "math" => attribute("alttext"),
        "input" => match &*attribute("type").unwrap_or_default().to_ascii_lowercase() {
            "checkbox" | "radio" => Some(if element.has_attr("checked") { "[x]" } else { "[ ]" }.to_owned()),
            "hidden" | "password" => None,
            "image" => attribute("alt").map(image),
            _ => attribute("value").map(|value| format!("[{value}]")),
        },
        // An icon, such as a tick in a table or a rating's stars.
        _ if tag == "svg" || element.first_child().is_none() => attribute("aria-label").map(image),
        _ => None,
    }
}

/// Returns a list item's number in the style that the list's `type` names, by which a text may cite it.
pub fn numeral(number: i64, kind: &str) -> String {
    const ONES: [&str; 10] = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"];
    const TENS: [&str; 10] = ["", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"];
    let numeral = match (kind, number) {
        ("a" | "A", 1..=26) => char::from(b'a' + number as u8 - 1).to_string(),
        ("i" | "I", 1..=99) => [TENS[number as usize / 10], ONES[number as usize % 10]].concat(),
        _ => number.to_string(),
    };
    if matches!(kind, "A" | "I") { numeral.to_ascii_uppercase() } else { numeral }
}

pub fn integer(element: &NodeRef, attribute: &str) -> Option<i64> {
    element.attr(attribute)?.trim().parse().ok()
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
