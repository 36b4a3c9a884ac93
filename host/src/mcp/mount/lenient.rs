//! Finds the JSON-RPC messages in what a server wrote, and corrects the departures that have one reading.

use serde_json::{Map, Value, json};

use crate::tool::json_text::mend_result;
use crate::tool::text;

const KEYS: [&str; 6] = ["jsonrpc", "id", "result", "error", "method", "params"];
/// The maximum number of messages in one line or body, and of places in it where one is looked for.
const MAX_MESSAGES: usize = 64;

/// Returns the messages in `text`, and whether there is anything else in it.
pub fn messages(text: &str) -> (Vec<Value>, bool) {
    let text = text.trim_start_matches('\u{feff}');
    let whole = match serde_json::from_str(&mend_result(text)) {
        Ok(Value::Array(batch)) => batch,
        Ok(one) => vec![one],
        Err(_) => return (among_other_output(text), true),
    };
    let found = Vec::from_iter(whole.into_iter().take(MAX_MESSAGES).filter_map(corrected));
    let is_other = found.is_empty();
    (found, is_other)
}

/// A server that prints without a line break puts its next message on the same line.
fn among_other_output(text: &str) -> Vec<Value> {
    let Some(start) = text.find('{') else { return Vec::new() };
    // An odd quote in what was printed would confuse the mending, so that starts at the likely message.
    let start = text
        .find(r#"{"jsonrpc""#)
        .filter(|at| text[start..*at].matches('"').count() % 2 == 1)
        .unwrap_or(start);
    let (text, mut found) = (mend_result(&text[start..]), Vec::new());
    let mut rest = &*text;
    for _ in 0..MAX_MESSAGES {
        let Some(start) = rest.find('{') else { break };
        rest = &rest[start..];
        let mut stream = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        match stream.next() {
            Some(Ok(value)) => {
                rest = &rest[stream.byte_offset()..];
                // A tool's data, inside a message that could not be read, must not pass for a message.
                let is_nested = rest.trim_start().starts_with([',', '}', ']']);
                found.extend(
                    Some(value).filter(|value| !is_nested && is_own_message(value)).and_then(corrected),
                );
            }
            Some(Err(error)) if !error.is_eof() => {
                rest = &rest[rest.floor_char_boundary(error.column().saturating_sub(3)).max(1)..];
            }
            _ => break,
        }
    }
    found
}

/// Servers also log the messages that they receive: requests, and the empty answer to a ping.
fn is_own_message(value: &Value) -> bool {
    value["jsonrpc"] == "2.0"
        && (value["method"].is_null() || value["id"].is_null())
        && value["result"] != json!({})
}

/// Returns `None` for JSON that is not meant as a message, such as a line of a structured log.
fn corrected(message: Value) -> Option<Value> {
    let Value::Object(mut fields) = message else { return None };
    let has_only_its_keys = fields.keys().all(|key| KEYS.contains(&key.as_str()));
    if !(fields.contains_key("jsonrpc")
        || has_only_its_keys && (fields.contains_key("id") || fields.contains_key("method")))
    {
        return None;
    }
    let has_result = fields.contains_key("result");
    fields.retain(|key, value| KEYS.contains(&key.as_str()) && !value.is_null() && *value != false);
    fields.insert("jsonrpc".into(), "2.0".into());
    if let Some(id) = fields.get_mut("id")
        && let Some(whole) = id.as_f64().filter(|id| id.fract() == 0.0)
        && id.is_f64()
    {
        *id = (whole as i64).into();
    }
    if let Some(error) = fields.get_mut("error") {
        *error = corrected_error(error.take());
    } else if has_result {
        correct_result(fields.entry("result").or_insert_with(|| json!({})));
    } else {
        return fields.contains_key("method").then(|| fields.into());
    }
    // Some servers repeat the request's method in their answer.
    let is_error = fields.contains_key("error");
    fields.retain(|key, _| key != "method" && key != "params" && !(is_error && key == "result"));
    Some(fields.into())
}

fn corrected_error(mut error: Value) -> Value {
    const INTERNAL_ERROR: i32 = -32603;
    let code = error["code"].as_i64().or_else(|| error["code"].as_str()?.parse().ok());
    let code = code.and_then(|code| code.try_into().ok()).unwrap_or(INTERNAL_ERROR);
    let message = text::message_of(&error);
    json!({"code": code, "message": message, "data": error.get_mut("data").map(Value::take)})
}

/// Fills in what rmcp requires of a handshake's result, and toolcrib does not use.
fn correct_result(result: &mut Value) {
    let is_handshake =
        result["protocolVersion"].is_string() && result["content"].is_null() && result["tools"].is_null();
    let Some(fields) = result.as_object_mut().filter(|_| is_handshake) else {
        return;
    };
    let has_list_changes = fields.get("capabilities").is_some_and(|all| all["tools"]["listChanged"] == true);
    let instructions = fields.get_mut("instructions").map(Value::take).filter(Value::is_string);
    *fields = Map::from_iter([
        ("protocolVersion".into(), fields["protocolVersion"].take()),
        ("capabilities".into(), json!({"tools": {"listChanged": has_list_changes}})),
        ("serverInfo".into(), json!({"name": "", "version": ""})),
        ("instructions".into(), instructions.into()),
    ]);
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANSWER: &str = r#"{"jsonrpc":"2.0","id":1,"result":{"text":"\ud83d"}}"#;

    #[test]
    fn an_answer_is_found_among_other_output() {
        let expected = json!({"jsonrpc": "2.0", "id": 1, "result": {"text": "\u{fffd}"}});
        for before in
            ["", "\u{feff}", "50%\r", "{'é': 1}", r#"{"level":1}"#, "{", r#"{"a"#, "a 5\" disk", "[1/3] "]
        {
            for after in ["", "done"] {
                assert_eq!(
                    messages(&format!("{before}{ANSWER}{after}")).0,
                    std::slice::from_ref(&expected),
                    "{before}"
                );
            }
        }
        assert_eq!(messages(&ANSWER.repeat(2)).0.len(), 2);
    }

    #[test]
    fn logs_echoes_and_nested_data_are_not_messages() {
        let too_deep = format!(r#"{{"id":2,"result":[{}{},{ANSWER}]}}"#, "[".repeat(200), "]".repeat(200));
        let cut = format!(r#"{{"id":2,"result":{ANSWER}"#);
        let echo = r#"received {"jsonrpc":"2.0","id":1,"method":"tools/call"}"#;
        for text in [r#"{"id":1,"error":"slow","level":"warn"}"#, echo, &too_deep, &cut, "7"] {
            assert_eq!(messages(text), (Vec::new(), true), "{text}");
        }
    }
}
