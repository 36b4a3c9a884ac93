//! Finds text in a stored result.

use regex::{Regex, RegexBuilder};
use serde_json::{Value, json};

use super::page::{self, length, shortened};
use crate::tool::{Error, text};

/// A container up to this size, such as a table's row, is one match and is shown whole.
const MAX_WHOLE: usize = 600;
/// The bytes that are shown on each side of a match in a text, unless its line ends first.
const AROUND: usize = 100;
/// The maximum number of characters of a match's path.
const MAX_PATH: usize = 256;

struct Search {
    pattern: Regex,
    offset: usize,
    /// It is `None` once a match has not fitted.
    room: Option<usize>,
    total: usize,
    shown: Vec<Value>,
}

/// A page of the places in `value`, whose pointer is `path`, that contain `query` in any case.
pub(super) fn search(
    value: &Value,
    path: &str,
    query: &str,
    offset: usize,
    room: usize,
) -> Result<Value, Error> {
    let pattern =
        RegexBuilder::new(&regex::escape(query)).case_insensitive(true).build().map_err(Error::tool)?;
    let mut search = Search { pattern, offset, room: Some(room), total: 0, shown: Vec::new() };
    search.visit(value, &mut path.to_owned());
    Ok(page::of("matches", search.total, offset, search.shown.len(), search.shown.into()))
}

impl Search {
    fn visit(&mut self, value: &Value, path: &mut String) {
        let mut descend = |this: &mut Search, step: &str, part: &Value, is_found: bool| {
            let end = path.len();
            path.extend(["/", &step.replace('~', "~0").replace('/', "~1")]);
            if is_found {
                this.add(path, || json!({"content": shortened(part, MAX_WHOLE)}))
            } else {
                this.visit(part, path)
            }
            path.truncate(end);
        };
        match value {
            Value::String(text) => self.visit_text(text, path),
            _ if length(value, MAX_WHOLE) <= MAX_WHOLE => {
                // A model may copy its query from a page, with the quotes and the colon.
                let is_found = self.is_in(value) || self.pattern.is_match(&value.to_string());
                is_found.then(|| self.add(path, || json!({"content": value})));
            }
            Value::Array(items) => {
                items
                    .iter()
                    .enumerate()
                    .for_each(|(index, item)| descend(self, &index.to_string(), item, false));
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    let is_found = self.pattern.is_match(key) && !self.is_in(field);
                    descend(self, key, field, is_found);
                }
            }
            _ => {}
        }
    }

    fn visit_text(&mut self, text: &str, path: &str) {
        // Positions in bytes, and the number of characters before `counted`.
        let (mut from, mut counted, mut characters) = (0, 0, 0);
        while let Some(found) = self.pattern.find_at(text, from) {
            let before = text.ceil_char_boundary(found.start().saturating_sub(AROUND).max(from));
            let start = text[before..found.start()].rfind('\n').map_or(before, |at| before + at + 1);
            let after = text.floor_char_boundary(found.end() + AROUND);
            let line_end = text[found.end()..after].find('\n').map_or(after, |at| found.end() + at);
            // The next match must be in this excerpt or in the next, and not split between them.
            let cut = self
                .pattern
                .find_iter(&text[found.start()..text.floor_char_boundary(line_end + 4 * found.len())]);
            let last_end =
                cut.take_while(|it| found.start() + it.start() < line_end).last().map_or(0, |it| it.end());
            from = line_end.max(found.start() + last_end);
            characters += text[counted..start].chars().count();
            counted = start;
            self.add(
                path,
                || json!({"offset": characters, "content": shortened(&text[start..from].into(), MAX_WHOLE)}),
            );
        }
    }

    fn is_in(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.pattern.is_match(text),
            Value::Array(items) => items.iter().any(|item| self.is_in(item)),
            Value::Object(fields) => {
                fields.iter().any(|(key, field)| self.pattern.is_match(key) || self.is_in(field))
            }
            scalar => self.pattern.is_match(&scalar.to_string()),
        }
    }

    fn add(&mut self, path: &str, describe: impl FnOnce() -> Value) {
        self.total += 1;
        let Some(room) = self.room.filter(|_| self.total > self.offset) else { return };
        let mut found = describe();
        found["path"] = text::clip(path, MAX_PATH).into();
        self.room = room.checked_sub(length(&found, room) + 1);
        if self.room.is_some() {
            self.shown.push(found);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_in_text_is_its_line_and_where_that_starts() {
        let found =
            search(&"één\nthe NEEDLE, a needle\nnone\nneedle".into(), "/message", "needle", 0, 4000).unwrap();
        let expected = json!([
            {"offset": 4, "content": "the NEEDLE, a needle", "path": "/message"},
            {"offset": 30, "content": "needle", "path": "/message"},
        ]);
        assert_eq!((&found["matches"], &found["content"]), (&json!(2), &expected));
    }

    #[test]
    fn no_match_is_lost_at_the_edge_of_an_excerpt() {
        for gap in 90..110 {
            let found = search(&format!("needle{}needle", "é".repeat(gap / 2)).into(), "", "needle", 0, 4000)
                .unwrap();
            assert_eq!(found["content"].to_string().matches("needle").count(), 2, "{found}");
        }
    }

    #[test]
    fn a_match_in_data_is_its_row() {
        let rows = Value::from_iter((0..500).map(|n| json!({"id": n, "name": format!("n.{n}")})));
        let found = search(&json!({"a/b": rows}), "/data", "n.49", 1, 100).unwrap();
        let row = json!([{"content": {"id": 490, "name": "n.490"}, "path": "/data/a~1b/490"}]);
        assert_eq!(found, json!({"matches": 11, "offset": 1, "next": 2, "content": row}));
        assert_eq!(search(&rows, "", r#""id":490,"#, 0, 100).unwrap()["content"][0]["path"], "/490");
    }
}
