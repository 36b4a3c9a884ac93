//! A JSON value whose numbers are exact.

use std::borrow::Cow;
use std::fmt::{self, Display};

use indexmap::IndexMap;
use jsonptr::{Pointer, Token};
use serde_json::Value;

use crate::number::Number;

/// The maximum nesting of arrays and objects. The code that walks a value is recursive.
pub const MAX_DEPTH: usize = 128;

/// Objects keep the order of their keys, and equality ignores it.
#[derive(Clone, Debug, PartialEq)]
pub enum Json<'a> {
    Null,
    Bool(bool),
    Number(Number<'a>),
    String(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    /// Boxed, because a map is several times as large as the other variants.
    Object(Box<Members<'a>>),
}

pub type Members<'a> = IndexMap<Cow<'a, str>, Json<'a>>;

impl<'a> Json<'a> {
    pub fn get(&self, pointer: &Pointer) -> Option<&Json<'a>> {
        pointer.tokens().try_fold(self, |parent, token| match parent {
            Json::Array(items) => items.get(index_of(&token, items.len())?),
            Json::Object(members) => members.get(&*token.decoded()),
            _ => None,
        })
    }

    /// Whether `test` is true of this value or of any inside it. It stops at the first.
    pub fn any(&self, test: &mut impl FnMut(&Json<'a>) -> bool) -> bool {
        test(self)
            || match self {
                Json::Array(items) => items.iter().any(|item| item.any(test)),
                Json::Object(members) => members.values().any(|member| member.any(test)),
                _ => false,
            }
    }

    /// The number of levels of arrays and objects.
    pub fn depth(&self) -> usize {
        match self {
            Json::Array(items) => 1 + items.iter().map(Json::depth).max().unwrap_or(0),
            Json::Object(members) => 1 + members.values().map(Json::depth).max().unwrap_or(0),
            _ => 0,
        }
    }

    /// Converts to serde_json's type, with `convert` for each number.
    pub fn to_value(&self, convert: &impl Fn(Number<'a>) -> Value) -> Value {
        match self {
            Json::Null => Value::Null,
            Json::Bool(value) => Value::Bool(*value),
            Json::Number(number) => convert(*number),
            Json::String(text) => Value::from(&**text),
            Json::Array(items) => items.iter().map(|item| item.to_value(convert)).collect(),
            Json::Object(members) => {
                members.iter().map(|(key, member)| (&**key, member.to_value(convert))).collect()
            }
        }
    }

    /// The value for a result's data, and also its text if data cannot show each number as it is written.
    pub fn to_data(&self) -> (Value, Option<String>) {
        let differs =
            self.any(&mut |part| matches!(part, Json::Number(number) if !number.survives_as_data()));
        (self.to_value(&Number::to_data), differs.then(|| self.to_string()))
    }
}

/// The index that `token` names in an array of this length. It may be the one just past the end.
pub fn index_of(token: &Token, length: usize) -> Option<usize> {
    token.to_index().ok()?.for_len_incl(length).ok()
}

/// Writes compact JSON.
impl Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |index| if index == 0 { "" } else { "," };
        match self {
            Json::Null => f.write_str("null"),
            Json::Bool(value) => value.fmt(f),
            Json::Number(number) => f.write_str(number.text()),
            Json::String(text) => Value::from(&**text).fmt(f),
            Json::Array(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", comma(index))?;
                }
                f.write_str("]")
            }
            Json::Object(members) => {
                f.write_str("{")?;
                for (index, (key, member)) in members.iter().enumerate() {
                    write!(f, "{}{}:{member}", comma(index), Value::from(&**key))?;
                }
                f.write_str("}")
            }
        }
    }
}
