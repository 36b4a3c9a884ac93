//! Comparing documents. The result is a JSON Patch (RFC 6902).

use jsonptr::{Pointer, PointerBuf, Token};
use serde_json::{Value, json};
use toolcrib_sdk::{Result, tool};

use crate::source::Source;
use crate::value::{Json, Members};

/// Compares two JSON documents, and lists the changes as a JSON Patch. Layout, comments and the order of
/// keys are ignored, and numbers are compared by exact value. If the result has `exact`, use that as the
/// patch: it has each number as it is written.
///
/// # Arguments
/// * `old` - The document before, as JSON text.
/// * `new` - The document after, as JSON text.
/// * `old_file` - A path, instead of `old`.
/// * `new_file` - A path, instead of `new`.
#[tool(read_only, idempotent, no_cache, capabilities = ["json"], needs = {"dirs": [{"guest": "/files"}]})]
fn json_diff(
    old: Option<&str>,
    new: Option<&str>,
    old_file: Option<&str>,
    new_file: Option<&str>,
) -> Result<Value> {
    let old = Source::choose(("old", old), ("old_file", old_file))?;
    let new = Source::choose(("new", new), ("new_file", new_file))?;
    let mut changes = Changes { path: PointerBuf::new(), operations: Vec::new() };
    changes.compare(Some(&old.parse()?), Some(new.parse()?));
    let mut result = json!({ "equal": changes.operations.is_empty() });
    let (patch, exact) = Json::Array(changes.operations).to_data();
    result["patch"] = patch;
    if let Some(exact) = exact {
        result["exact"] = exact.into();
    }
    Ok(result)
}

struct Changes<'a> {
    /// The place that is being compared.
    path: PointerBuf,
    operations: Vec<Json<'a>>,
}

impl<'a> Changes<'a> {
    fn compare(&mut self, old: Option<&Json<'a>>, new: Option<Json<'a>>) {
        match (old, new) {
            (Some(Json::Array(old)), Some(Json::Array(new))) => {
                let length = new.len();
                for (index, item) in new.into_iter().enumerate() {
                    self.compare_child(index.into(), old.get(index), Some(item));
                }
                // Each removal moves the next item to the same index.
                for item in old.iter().skip(length) {
                    self.compare_child(length.into(), Some(item), None);
                }
            }
            (Some(Json::Object(old)), Some(Json::Object(new))) => {
                let removed: Vec<_> = old.iter().filter(|(key, _)| !new.contains_key(*key)).collect();
                for (key, member) in *new {
                    self.compare_child(Token::new(&*key), old.get(&key), Some(member));
                }
                for (key, member) in removed {
                    self.compare_child(Token::new(&**key), Some(member), None);
                }
            }
            (old, new) if old == new.as_ref() => {}
            (None, new) => self.operations.push(operation("add", &self.path, new)),
            (_, None) => self.operations.push(operation("remove", &self.path, None)),
            (_, new) => self.operations.push(operation("replace", &self.path, new)),
        }
    }

    fn compare_child(&mut self, token: Token, old: Option<&Json<'a>>, new: Option<Json<'a>>) {
        self.path.push_back(token);
        self.compare(old, new);
        self.path.pop_back();
    }
}

fn operation<'a>(name: &'static str, path: &Pointer, value: Option<Json<'a>>) -> Json<'a> {
    let fields = [("op", Json::String(name.into())), ("path", Json::String(path.to_string().into()))];
    let fields = fields.into_iter().chain(value.map(|value| ("value", value)));
    Json::Object(fields.map(|(key, value)| (key.into(), value)).collect::<Members>().into())
}

#[cfg(test)]
mod tests {
    use toolcrib_sdk::testing;

    use super::*;

    fn diff(old: &str, new: &str) -> Value {
        json_diff(Some(old), Some(new), None, None).unwrap()
    }

    #[test]
    fn a_diff_turns_the_old_document_into_the_new() {
        let old = r#"{"x":1,"z":[1,2,3],"a/b":0.30000000000000004,"y":[]}"#;
        let new = r#"{"z":[1],"a/b":0.3,"y":[{},null],"~":true}"#;
        let patch = diff(old, new)["patch"].to_string();
        let patched = testing::call("json_patch", json!({ "json": old, "patch": patch })).unwrap();
        assert_eq!(patched.message.unwrap(), new);
    }

    #[test]
    fn the_order_of_keys_and_the_spelling_of_numbers_are_ignored() {
        let same = diff(r#"{"a":1,"b":[1e400,-0]}"#, r#"{"b":[10e399,0], "a":1.0} // note"#);
        assert_eq!(same, json!({ "equal": true, "patch": [] }));
    }

    #[test]
    fn long_numbers_differ_by_their_last_digit() {
        let changed = diff("[123456789012345678901]", "[123456789012345678902]");
        assert_eq!(changed["patch"][0]["value"], "123456789012345678902");
        assert_eq!(changed["exact"], r#"[{"op":"replace","path":"/0","value":123456789012345678902}]"#);
        assert_eq!(diff("0.1", "0.10000000000000000001")["equal"], false);
    }
}
