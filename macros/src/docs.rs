//! Reads a doc comment as a tool's description and its arguments' descriptions.

use syn::{Attribute, Expr, ExprLit, Lit, Meta};

/// Sections written for Rust programmers, which a model has no use for.
const RUST_SECTIONS: [&str; 5] = ["example", "examples", "errors", "panics", "safety"];
const ARGUMENT_SECTIONS: [&str; 3] = ["arguments", "args", "parameters"];

#[derive(Debug, Default, PartialEq)]
pub struct Docs {
    pub description: String,
    pub arguments: Vec<(String, String)>,
}

#[derive(Clone, Copy)]
enum Section {
    Description,
    Arguments,
    Skipped,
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
        for line in comment.lines() {
            let line = line.strip_prefix(' ').unwrap_or(line).trim_end();
            in_code ^= line.trim_start().starts_with("```");
            if let Some(next) = heading(line).filter(|_| !in_code) {
                section = next;
                if !matches!(section, Section::Description) {
                    continue;
                }
            }
            match section {
                Section::Description => docs.description += &format!("{line}\n"),
                Section::Arguments => docs.argument_line(line.trim()),
                Section::Skipped => {}
            }
        }
        docs.description = docs.description.trim().to_owned();
        docs
    }

    fn argument_line(&mut self, line: &str) {
        if let Some((name, text)) = argument_entry(line) {
            self.arguments.push((name.to_owned(), text.to_owned()));
        } else if let Some((_, text)) = self.arguments.last_mut() {
            *text = format!("{text} {line}").trim().to_owned();
        }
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

fn heading(line: &str) -> Option<Section> {
    let title = line.trim_matches(['#', ' ', ':']).to_lowercase();
    let marked = line.starts_with('#');
    if (marked || line.ends_with(':')) && ARGUMENT_SECTIONS.contains(&&*title) {
        Some(Section::Arguments)
    } else if marked && RUST_SECTIONS.contains(&&*title) {
        Some(Section::Skipped)
    } else {
        marked.then_some(Section::Description)
    }
}

/// Splits ``* `name` - text``, `- name: text` or `name: text`.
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
    fn argument_lists_are_read_in_each_usual_spelling() {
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
    fn other_sections_stay_in_the_description() {
        let docs = Docs::parse("Counts.\n# Arguments\n* `a` - A.\n# Notes\nSlow.");
        assert_eq!(docs.description, "Counts.\n# Notes\nSlow.");
    }
}
