//! Converting elements to Markdown. The walk keeps its own stack, so no page is too deep for it.

use dom_query::NodeRef;

use super::meaning::{self, integer};
use super::table::Table;
use super::writer::{Gap, Writer};
use crate::link;

/// The maximum number of tables in one another that are written as tables. Each is a recursive call.
const MAX_NESTED_TABLES: usize = 4;

/// What an element inherits from those around it.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    /// The URL against which links are resolved. Without it, only their text is kept.
    pub link_base: Option<&'a str>,
    pub in_code: bool,
    pub in_pre: bool,
    pub in_heading: bool,
    pub tables: usize,
}

enum Step<'a> {
    /// Converts a node, and then its later siblings.
    From(NodeRef<'a>, Scope<'a>),
    Gap(Gap),
    EndMark,
    EndIndent,
    EndList,
    Fence(String),
}

struct Walk<'a, 'w> {
    writer: &'w mut Writer,
    steps: Vec<Step<'a>>,
    /// For each open list that is numbered, the next number and the difference to the one after.
    lists: Vec<Option<(i64, i64)>>,
}

/// Writes the content of `parent`.
pub fn write<'a>(writer: &mut Writer, parent: &NodeRef<'a>, scope: Scope<'a>) {
    let mut walk = Walk { writer, steps: Vec::new(), lists: Vec::new() };
    walk.enter(parent, scope);
    while let Some(step) = walk.steps.pop().filter(|_| !walk.writer.is_full()) {
        match step {
            Step::From(node, scope) => {
                walk.steps.extend(node.next_sibling().map(|next| Step::From(next, scope)));
                match (node.is_text(), scope.in_pre) {
                    (true, true) => walk.writer.lines(&node.text()),
                    (true, false) => walk.writer.words(&node.text()),
                    (false, _) => walk.enter(&node, scope),
                }
            }
            Step::Gap(gap) => walk.writer.gap(gap),
            Step::EndMark => walk.writer.end_mark(),
            Step::EndIndent => walk.writer.end_indent(),
            Step::EndList => drop(walk.lists.pop()),
            Step::Fence(fence) => {
                walk.writer.gap(Gap::Line);
                walk.writer.verbatim(&fence);
            }
        }
    }
}

impl<'a> Walk<'a, '_> {
    /// Writes the start of an element, and schedules its content and its end.
    fn enter(&mut self, element: &NodeRef<'a>, mut scope: Scope<'a>) {
        let Some(tag) = element.qual_name_ref().map(|name| name.local.clone()) else { return };
        let tag = &*tag;
        let gap = match meaning::gap(element, tag) {
            Gap::BetweenDigits if scope.in_code => Gap::None,
            Gap::Paragraph if scope.in_pre => Gap::Line,
            Gap::Line | Gap::Paragraph if scope.in_heading => Gap::Space,
            gap => gap,
        };
        self.writer.gap(gap);
        self.steps.push(Step::Gap(gap));
        let emphasis = meaning::emphasis(tag).filter(|_| !scope.in_code);
        for (opening, closing) in meaning::marks(element, tag).chain(emphasis) {
            self.mark(opening, closing);
        }
        if let Some(text) = meaning::replacement(element, tag) {
            return self.writer.verbatim(&text);
        }
        match tag {
            "br" if scope.in_pre => self.writer.lines("\n"),
            "br" if scope.in_heading => self.writer.gap(Gap::Space),
            "br" => self.writer.line_break(),
            "hr" => self.writer.verbatim("---"),
            "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => {
                self.indent("#".repeat(usize::from(tag.as_bytes()[1] - b'0')) + " ", "");
                scope.in_heading = true;
            }
            "blockquote" => self.indent("> ".to_owned(), "> "),
            "dd" => self.indent(": ".to_owned(), "  "),
            "ul" | "ol" | "menu" | "dir" => self.start_list(element),
            "li" => self.start_item(element),
            "a" => self.start_link(element, scope),
            "pre" | "xmp" | "listing" | "plaintext" if !scope.in_pre => {
                self.start_code_block(element);
                (scope.in_code, scope.in_pre) = (true, true);
            }
            "code" | "kbd" | "samp" | "tt" if !scope.in_code => {
                // Some sites put a whole block of code in this order.
                if !element.first_element_child().is_some_and(|child| child.has_name("pre")) {
                    let ticks = backticks(&element.text(), 1);
                    let padding = if ticks.len() > 1 { " " } else { "" };
                    self.mark(&format!("{ticks}{padding}"), &format!("{padding}{ticks}"));
                }
                scope.in_code = true;
            }
            "table" if scope.tables < MAX_NESTED_TABLES && !scope.in_pre => {
                if let Some(table) = Table::of(element) {
                    let scope = Scope { tables: scope.tables + 1, ..scope };
                    return table.write(self.writer, &|writer, cell| write(writer, cell, scope));
                }
            }
            _ => {}
        }
        self.steps.extend(element.first_child().map(|child| Step::From(child, scope)));
    }

    fn mark(&mut self, opening: &str, closing: &str) {
        if self.writer.start_mark(opening, closing) {
            self.steps.push(Step::EndMark);
        }
    }

    fn indent(&mut self, first: String, rest: &str) {
        self.writer.start_indent(first, rest.to_owned());
        self.steps.push(Step::EndIndent);
    }

    fn start_list(&mut self, list: &NodeRef) {
        let items = || list.children_it(false).filter(|child| child.has_name("li")).count() as i64;
        self.lists.push(list.has_name("ol").then(|| match list.has_attr("reversed") {
            true => (integer(list, "start").unwrap_or_else(items), -1),
            false => (integer(list, "start").unwrap_or(1), 1),
        }));
        self.steps.push(Step::EndList);
    }

    fn start_item(&mut self, item: &NodeRef) {
        let mut marker = "- ".to_owned();
        if let Some(Some((next, difference))) = self.lists.last_mut() {
            let number = integer(item, "value").unwrap_or(*next);
            *next = number.saturating_add(*difference);
            let kind = item.attr("type").or_else(|| item.parent()?.attr("type")).unwrap_or_default();
            marker = format!("{}. ", meaning::numeral(number, &kind));
        }
        let rest = " ".repeat(marker.len());
        self.indent(marker, &rest);
    }

    fn start_link(&mut self, anchor: &NodeRef, scope: Scope) {
        // A row of links is spaced by its style sheet.
        if !scope.in_code && anchor.prev_sibling().is_some_and(|previous| previous.has_name("a")) {
            self.writer.gap(Gap::Space);
        }
        let (Some(base), Some(href)) = (scope.link_base, anchor.attr("href")) else { return };
        let href = href.trim();
        if !scope.in_pre && !["#", "javascript:", "data:"].iter().any(|start| href.starts_with(start)) {
            self.mark("[", &format!("]({})", link::resolve(base, href).replace(' ', "%20")));
        }
    }

    fn start_code_block(&mut self, pre: &NodeRef) {
        let text = pre.text();
        if !text.trim().is_empty() {
            let classes = [pre.first_element_child().and_then(|code| code.class()), pre.class()];
            let mut classes = classes.iter().flatten().flat_map(|classes| classes.split_whitespace());
            let language = classes.find_map(|class| class.strip_prefix("language-")).unwrap_or_default();
            let fence = backticks(&text, 3);
            self.writer.verbatim(&format!("{fence}{language}"));
            self.writer.gap(Gap::Line);
            self.steps.push(Step::Fence(fence));
        }
    }
}

/// Returns at least `minimum` backticks, and more than any run of them in `code`.
fn backticks(code: &str, minimum: usize) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(minimum.max(longest + 1))
}
