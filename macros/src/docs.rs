//! Reads a doc comment as a tool's description and its arguments' descriptions.

use syn::{Attribute, Expr, ExprLit, Lit, Meta};

/// Sections written for Rust programmers, which a model has no use for.
const RUST_SECTIONS: [&str; 5] = ["example", "examples", "errors", "panics", "safety"];
const ARGUMENT_SECTIONS: [&str; 3] = ["arguments", "args", "parameters"];

#[derive(Debug, Default, PartialEq)]
pub struct Docs {
    pub description: String,
    /// The name and the description of each argument in the list.
    pub arguments: Vec<(String, String)>,
}

#[derive(Clone, Copy)]
enum Section {
    Description,
    /// The argument list, with the style of its first entry once that has been read.
    Arguments(Option<LineStyle>),
    Skipped,
}

/// A line's indentation and bullet. Only a line in the same style as the list's first entry can start
/// a new entry. Any other continues the entry above, even if it looks like `name: text`, as
/// `https://…` and the items of a nested list do.
#[derive(Clone, Copy, PartialEq)]
struct LineStyle {
    indent: usize,
    bulleted: bool,
}

impl LineStyle {
    fn of(line: &str) -> LineStyle {
        let text = line.trim_start();
        LineStyle {
            indent: line.len() - text.len(),
            bulleted: text.starts_with("* ") || text.starts_with("- "),
        }
    }
}

impl Docs {
    pub fn of(attributes: &[Attribute]) -> Docs {
        let comments: Vec<String> = attributes.iter().filter_map(doc_text).collect();
        Docs::parse(&comments.join("\n"))
    }

    fn parse(comment: &str) -> Docs {
        let mut docs = Docs::default();
        let mut section = Section::Description;
        let mut in_code = false;
        let mut after_blank = false;
        for line in comment.lines() {
            let line = line.strip_prefix(' ').unwrap_or(line).trim_end();
            in_code ^= line.trim_start().starts_with("```");
            if !in_code && let Some(next) = heading(line) {
                section = next;
                if !matches!(section, Section::Description) {
                    continue;
                }
            }
            let style = LineStyle::of(line);
            match section {
                Section::Arguments(first)
                    if first.is_none_or(|first| first == style)
                        && let Some((name, text)) = argument_entry(line.trim()) =>
                {
                    docs.arguments.push((name.to_owned(), text.to_owned()));
                    section = Section::Arguments(Some(style));
                }
                // A new paragraph with no indentation ends the list.
                Section::Arguments(Some(_)) if after_blank && style.indent == 0 && !line.is_empty() => {
                    docs.description += &format!("{line}\n");
                    section = Section::Description;
                }
                Section::Arguments(Some(_)) if let Some((_, text)) = docs.arguments.last_mut() => {
                    *text = format!("{text} {}", line.trim()).trim().to_owned();
                }
                Section::Arguments(_) if line.is_empty() => {}
                Section::Description | Section::Arguments(_) => docs.description += &format!("{line}\n"),
                Section::Skipped => {}
            }
            after_blank = line.is_empty();
        }
        docs.description = docs.description.trim().to_owned();
        docs
    }
}

fn doc_text(attribute: &Attribute) -> Option<String> {
    match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => match &pair.value {
            Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        },
        _ => None,
    }
}

/// Returns the section that `line` starts, if it is a heading.
fn heading(line: &str) -> Option<Section> {
    let title = line.trim_matches(['#', ' ', ':']).to_lowercase();
    let is_markdown_heading = line.starts_with('#');
    if (is_markdown_heading || line.ends_with(':')) && ARGUMENT_SECTIONS.contains(&&*title) {
        Some(Section::Arguments(None))
    } else if is_markdown_heading && RUST_SECTIONS.contains(&&*title) {
        Some(Section::Skipped)
    } else {
        is_markdown_heading.then_some(Section::Description)
    }
}

/// Splits ``* `name` - text``, `- name: text` or `name: text` into the name and the text.
fn argument_entry(line: &str) -> Option<(&str, &str)> {
    let bulleted = line.starts_with(['*', '-']);
    let line = line.trim_start_matches(['*', '-', ' ']);
    let quoted = line.starts_with('`');
    let line = line.trim_start_matches('`');
    let end = line.find(|c: char| !c.is_alphanumeric() && c != '_')?;
    let (name, rest) = line.split_at(end);
    let rest = rest.trim_start_matches(['`', '*']);
    let separated = rest.starts_with(':') || (bulleted && rest.trim_start().starts_with(['-', '–', '—']));
    (!name.is_empty() && (separated || (bulleted && quoted)))
        .then(|| (name, rest.trim_start_matches([' ', ':', '-', '–', '—'])))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn argument_lists_are_read_in_each_common_format() {
        for list in [
            "# Arguments\n* `text` - What to\n  count.\n* `limit` - How many.",
            "## Parameters\n\n- `text`: What to count.\n- limit: How many.",
            "Args:\n    text: What to\n        count.\n    limit: How many.",
        ] {
            let docs = Docs::parse(&format!(" Counts.\n\n{list}\n\n# Examples\n```\n# hidden\n```"));
            assert_eq!(docs.description, "Counts.");
            let expected = [("text", "What to count."), ("limit", "How many.")];
            assert_eq!(docs.arguments, expected.map(|(a, b)| (a.to_owned(), b.to_owned())));
        }
    }

    #[test]
    fn lines_that_only_look_like_entries_continue_the_entry_above() {
        let docs = Docs::parse(
            "Gets.\n# Arguments\n* `url` - As in\nhttps://example.com\n  - `a`: Or A.\n* `b` - B.",
        );
        assert_eq!(docs.arguments[0].1, "As in https://example.com - `a`: Or A.");
        assert_eq!(docs.arguments.len(), 2);
    }

    #[test]
    fn a_paragraph_after_the_list_belongs_to_the_description() {
        let docs = Docs::parse("Counts.\n\n# Arguments\n\n* `a` - A.\n\n* `b` - B.\n\nNote: slow.");
        assert_eq!((&*docs.description, &*docs.arguments[1].1), ("Counts.\n\nNote: slow.", "B."));
    }

    #[test]
    fn other_sections_stay_in_the_description() {
        let docs = Docs::parse("Counts.\n# Arguments\n* `a` - A.\n# Notes\nSlow.");
        assert_eq!(docs.description, "Counts.\n# Notes\nSlow.");
    }
}
