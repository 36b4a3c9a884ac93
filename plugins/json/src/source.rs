//! A document's text, from an argument or a file, and how it is parsed.

use std::borrow::Cow;
use std::fmt::Display;
use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions, ast, parse_to_ast};
use toolcrib_sdk::{Error, Result};

use crate::number::Number;
use crate::value::{Json, MAX_DEPTH, Members};

/// The maximum size of a document. Parsed, it takes many times as much memory.
const MAX_BYTES: usize = 16 << 20;
/// The number of bytes that an error message quotes on each side of a mistake.
const QUOTED_BYTES: usize = 20;

const STRICT: ParseOptions = ParseOptions {
    allow_comments: false,
    allow_trailing_commas: false,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};
/// JSON as it is written in files such as tsconfig.json.
pub const LENIENT: ParseOptions =
    ParseOptions { allow_comments: true, allow_trailing_commas: true, ..STRICT };

pub struct Source<'a> {
    /// What an error calls the document: its argument's name, or its path.
    name: &'a str,
    pub text: Cow<'a, str>,
    pub is_file: bool,
    /// Whether this is JSON Lines, which has one value on each line.
    pub is_lines: bool,
}

impl<'a> Source<'a> {
    /// Takes the document from one of two arguments, each given with its name.
    pub fn choose(text: (&'a str, Option<&'a str>), file: (&str, Option<&'a str>)) -> Result<Source<'a>> {
        let choice = format!("give either `{}` (JSON text) or `{}` (a path)", text.0, file.0);
        // Some models fill every argument that they do not use with an empty string.
        let source = match (text.1, file.1.filter(|path| !path.is_empty())) {
            (Some(given), None) => Source::new(text.0, given.trim_start_matches('\u{feff}').into(), false),
            (None | Some(""), Some(path)) => Source::new(path, shared::read_text(path)?.into(), true),
            (None, None) => return Err(choice.into()),
            (Some(_), Some(_)) => return Err(format!("{choice}, not both").into()),
        };
        if source.text.len() > MAX_BYTES {
            return Err(format!("`{}` is larger than {} MiB", source.name, MAX_BYTES >> 20).into());
        }
        Ok(source)
    }

    pub fn new(name: &'a str, text: Cow<'a, str>, is_file: bool) -> Source<'a> {
        let mut lines = text.lines().filter(|line| !line.trim().is_empty());
        let opens_value = |line: &str| !line.trim_start().starts_with(['/', ',', ']', '}']);
        // A log with one record, or none, can be told from a plain document only by its name.
        let is_lines = [".jsonl", ".ndjson"].iter().any(|ending| name.to_lowercase().ends_with(ending))
            || matches!((lines.next(), lines.next()), (Some(first), Some(second)) if opens_value(second) && is_json(first));
        Source { name, text, is_file, is_lines }
    }

    /// Where the document's top-level values are: on each line of JSON Lines, or else in the whole text.
    pub fn records(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let pieces = self.text.split_inclusive(|c| self.is_lines && c == '\n').map(|piece| {
            end += piece.len();
            end - piece.len()..end
        });
        pieces.filter(|range| !self.text[range.clone()].trim().is_empty()).collect()
    }

    /// Parses the document. JSON Lines gives an array.
    pub fn parse(&self) -> Result<Json<'_>> {
        let parse = |range: Range<usize>| self.convert(self.syntax(range.clone())?, range.start, 0);
        if self.is_lines {
            Ok(Json::Array(self.records().into_iter().map(parse).collect::<Result<_>>()?))
        } else {
            parse(0..self.text.len())
        }
    }

    /// Parses one record. Unlike [`Source::parse`], it accepts an object that repeats a key.
    pub fn syntax(&self, range: Range<usize>) -> Result<ast::Value<'_>> {
        match parse_to_ast(&self.text[range.clone()], &CollectOptions::default(), &LENIENT) {
            Ok(parsed) => {
                parsed.value.ok_or_else(|| format!("`{}` is not valid: it has no value", self.name).into())
            }
            Err(error) => Err(self.error(range.start + error.range().start, error.kind())),
        }
    }

    /// Fails if the document has something that only lenient readers accept.
    pub fn require_strict(&self) -> Result<()> {
        if self.is_lines && self.records().len() != 1 {
            return Err(format!("`{}` is JSON Lines, not one JSON value", self.name).into());
        }
        if let Err(error) = parse_to_ast(&self.text, &CollectOptions::default(), &STRICT) {
            let cause: &dyn Display = match error.kind() {
                ParseErrorKind::TrailingCommasNotAllowed => &"trailing comma",
                other => other,
            };
            return Err(self.error(error.range().start, cause));
        }
        // The parser above skips any white space, but JSON allows only four kinds.
        serde_json::from_str(&self.text).map(|serde::de::IgnoredAny| ()).map_err(|error| {
            let place = format!("line {} column {}", error.line(), error.column());
            format!("`{}` is not valid: a no-break space or the like at {place}", self.name).into()
        })
    }

    /// `offset` is where the record starts in the text.
    fn convert<'t>(&self, value: ast::Value<'t>, offset: usize, depth: usize) -> Result<Json<'t>> {
        let at = offset + value.start();
        Ok(match value {
            ast::Value::Array(_) | ast::Value::Object(_) if depth == MAX_DEPTH => {
                return Err(self.error(at, format!("more than {MAX_DEPTH} levels of nesting")));
            }
            ast::Value::NullKeyword(_) => Json::Null,
            ast::Value::BooleanLit(literal) => Json::Bool(literal.value),
            ast::Value::StringLit(literal) => Json::String(literal.value),
            ast::Value::NumberLit(literal) => Json::Number(
                Number::new(literal.value).ok_or_else(|| self.error(at, "the exponent exceeds 32 bits"))?,
            ),
            ast::Value::Array(array) => {
                let items = array.elements.into_iter().map(|item| self.convert(item, offset, depth + 1));
                Json::Array(items.collect::<Result<_>>()?)
            }
            ast::Value::Object(object) => {
                let mut members = Members::with_capacity(object.properties.len());
                for ast::ObjectProp { name, value, .. } in object.properties {
                    let at = offset + name.start();
                    let key = match name {
                        ast::ObjectPropName::String(literal) => literal.value,
                        ast::ObjectPropName::Word(word) => word.value.into(),
                    };
                    // Readers disagree on which of the two counts, and either choice would lose the other.
                    if members.contains_key(&key) {
                        return Err(self.error(at, format!("duplicate key {key:?}")));
                    }
                    members.insert(key, self.convert(value, offset, depth + 1)?);
                }
                Json::Object(members.into())
            }
        })
    }

    /// The error for a mistake at the byte `at`. It quotes the text there, because a model cannot count
    /// columns reliably.
    fn error(&self, at: usize, cause: impl Display) -> Error {
        let (before, after) = self.text.split_at(self.text.floor_char_boundary(at));
        let line = before.matches('\n').count() + 1;
        let (before, after) = (before.rsplit('\n').next().unwrap_or(""), after.lines().next().unwrap_or(""));
        let column = before.chars().count() + 1;
        let before = &before[before.floor_char_boundary(before.len().saturating_sub(QUOTED_BYTES))..];
        let excerpt = [before, &after[..after.ceil_char_boundary(QUOTED_BYTES)]].concat();
        let place = format!("line {line} column {column}, near: {}", excerpt.trim());
        format!("`{}` is not valid: {cause} at {place}", self.name).into()
    }
}

fn is_json(text: &str) -> bool {
    parse_to_ast(text, &CollectOptions::default(), &STRICT).is_ok()
}

#[cfg(test)]
mod tests;
