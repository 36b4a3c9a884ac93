//! Decodes the arguments that a model sent into a JSON object.

use serde_json::{Map, Value};

use crate::tool::text;

/// Returns `arguments` as an object. It may be JSON text, even text that was encoded more than once.
/// Null and empty text mean no arguments.
pub(crate) fn parse_arguments(mut arguments: Value) -> Result<Value, String> {
    for _ in 0..3 {
        let Value::String(json) = &arguments else { break };
        let json = json.trim_start_matches('\u{feff}').trim();
        arguments = match serde_json::from_str(json) {
            _ if json.is_empty() => Value::Null,
            Ok(parsed) => parsed,
            Err(error) if error.is_eof() => {
                return Err("the JSON is cut off; send the whole object again".into());
            }
            Err(error) if is_too_deep(&error) => {
                return Err("nested more than 127 levels deep".into());
            }
            Err(error) => return Err(format!("expected a JSON object, but this is not JSON: {error}")),
        };
    }
    match arguments {
        Value::Object(_) => Ok(arguments),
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
