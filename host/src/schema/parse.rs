//! Decodes the arguments that a model sent into a JSON object.

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::tool::text;

/// How many times arguments may have been encoded as text.
pub(crate) const MAX_ENCODINGS: usize = 3;
const WITHHELD: &str = "the call was not run, because ";

/// Returns `arguments` as an object. It may be JSON text, even text that was encoded more than once.
/// Null and empty text mean no arguments.
pub(crate) fn parse_arguments(mut arguments: Value) -> Result<Value, String> {
    for _ in 0..MAX_ENCODINGS {
        let Value::String(json) = &arguments else { break };
        arguments = decode_arguments(json)?;
    }
    as_arguments(arguments)
}

/// Arguments for a call that must not run. They are never valid, and their error gives `reason`. They
/// are text, so the call stays refused however it is copied or stored.
pub(crate) fn withheld(reason: impl std::fmt::Display) -> Value {
    format!("{WITHHELD}{reason}").into()
}

/// One step of [`parse_arguments`].
pub(crate) fn decode_arguments(json: &str) -> Result<Value, String> {
    let json = json.trim_start_matches('\u{feff}').trim();
    match text::parse_json(json).or_else(|error| only_object(json).ok_or(error)) {
        _ if json.is_empty() => Ok(Value::Null),
        Ok(parsed) => Ok(parsed),
        Err(_) if json.starts_with(WITHHELD) => Err(text::one_line(json, 200)),
        Err(error) if error.is_eof() => Err("the JSON is cut off; send the whole object again".into()),
        Err(error) if error.is_data() => Err(error.to_string()),
        Err(error) if is_too_deep(&error) => Err("nested more than 127 levels deep".into()),
        Err(error) => Err(format!("expected a JSON object, but this is not JSON: {error}")),
    }
}

/// Reads several objects in a row, if all that are not empty are the same. Code that joins a stream's
/// pieces often starts from `{}`, or adds the whole text again at the end.
fn only_object(json: &str) -> Option<Value> {
    let mut only = None;
    for object in serde_json::Deserializer::from_str(json).into_iter::<&RawValue>() {
        let object = object.ok()?.get();
        let is_empty = object.strip_prefix('{')?.trim_start() == "}";
        if !is_empty && *only.get_or_insert(object) != object {
            return None;
        }
    }
    text::parse_json(only.unwrap_or("{}")).ok()
}

/// The last step of [`parse_arguments`].
pub(crate) fn as_arguments(decoded: Value) -> Result<Value, String> {
    match decoded {
        Value::Object(_) => Ok(decoded),
        Value::Null => Ok(Map::new().into()),
        other => Err(format!("expected a JSON object, got {}", text::type_of(&other))),
    }
}

/// serde_json reports its depth limit only in the error's text.
fn is_too_deep(error: &serde_json::Error) -> bool {
    error.to_string().starts_with("recursion")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_that_was_encoded_twice_is_decoded() {
        let twice = Value::from(r#"{"a": 1}"#).to_string();
        assert_eq!(parse_arguments(twice.into()), Ok(json!({"a": 1})));
    }

    #[test]
    fn excessive_depth_is_not_reported_as_malformed_json() {
        assert_eq!(parse_arguments("[".repeat(200).into()), Err("nested more than 127 levels deep".into()));
    }
}
