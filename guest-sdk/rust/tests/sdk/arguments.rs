//! How a function's parameters become a schema, and how JSON arguments become parameters.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_sdk::{Context, Value, json, testing, tool};

use crate::definition;

fn call_for_data(name: &str, arguments: Value) -> Value {
    testing::call(name, arguments).unwrap().data().unwrap()
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Size {
    Small,
    Large,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Item {
    /// How big.
    size: Size,
}

/// Takes nested, optional and defaulted arguments.
#[tool]
fn order(
    items: Vec<Item>,
    note: Option<String>,
    #[default(2)]
    #[schemars(range(min = 1, max = 9))]
    copies: u8,
    #[default("post")] by: &str,
    #[default] gift: bool,
) -> Value {
    json!([items, note, copies, by, gift])
}

#[test]
fn nested_types_are_inlined_with_their_docs() {
    let schema = &definition("order")["schema"];
    let size = json!({ "description": "How big.", "type": "string", "enum": ["small", "large"] });
    assert_eq!(schema["properties"]["items"]["items"]["properties"]["size"], size);
    assert_eq!(schema.get("$defs"), None);
}

#[test]
fn the_schema_has_defaults_bounds_and_the_order_of_the_parameters() {
    let schema = &definition("order")["schema"];
    let properties = schema["properties"].as_object().unwrap();
    assert!(properties.keys().eq(["items", "note", "copies", "by", "gift"]));
    assert_eq!(schema["required"], json!(["items"]));
    assert_eq!(["default", "minimum", "maximum"].map(|key| &properties["copies"][key]), [2, 1, 9]);
    assert_eq!(properties["by"]["default"], "post");
}

#[test]
fn defaults_apply_only_to_absent_arguments() {
    assert_eq!(call_for_data("order", json!({ "items": [] })), json!([[], null, 2, "post", false]));
    let all = json!({ "items": [{ "size": "large" }], "note": "n", "copies": 5, "by": "air", "gift": true });
    assert_eq!(call_for_data("order", all), json!([[{ "size": "large" }], "n", 5, "air", true]));
}

#[test]
fn wrong_arguments_are_an_error_that_names_them() {
    for (arguments, cause) in [
        (json!({}), "missing field `items`"),
        (json!({ "items": [], "colour": 1 }), "unknown field `colour`"),
        (json!({ "items": [{ "size": "huge" }] }), "unknown variant `huge`"),
    ] {
        let error = testing::call("order", arguments).unwrap_err();
        assert!(error.message().contains(cause), "{error:?}");
    }
}

/// Borrows each of its arguments.
#[tool]
fn borrow(path: &Path, numbers: &[i64], item: &Item, text: Option<&str>, more: Option<&[u64]>) -> Value {
    json!([path, numbers, item, text, more])
}

#[test]
fn parameters_may_be_references() {
    let arguments = json!({ "path": "a", "numbers": [i64::MIN], "item": { "size": "small" }, "text": "\"é\n", "more": [u64::MAX] });
    assert_eq!(
        call_for_data("borrow", arguments),
        json!(["a", [i64::MIN], { "size": "small" }, "\"é\n", [u64::MAX]])
    );
}

/// Has arguments that the model must not set.
#[tool]
fn with_hidden(
    query: &str,
    #[hidden] root: &str,
    #[hidden]
    #[serde(rename = "userId")]
    user_id: u32,
    #[hidden]
    #[default]
    #[serde(alias = "org", rename(deserialize = "orgId"))]
    org_id: u32,
    context: &Context,
) -> Value {
    json!([query, root, user_id, org_id, context.call_id()])
}

#[test]
fn the_model_sees_no_hidden_argument_even_if_it_is_renamed() {
    let tool = definition("with_hidden");
    let model_schema = &tool["metadata"]["model_schema"];
    assert_eq!(model_schema["properties"], json!({ "query": { "type": "string" } }));
    assert_eq!(model_schema["required"], json!(["query"]));
    assert_eq!(tool["schema"]["required"], json!(["query", "root", "userId"]));
    assert_eq!(
        call_for_data("with_hidden", json!({ "query": "q", "root": "/", "userId": 3 })),
        json!(["q", "/", 3, 0, "test"])
    );
}

#[derive(Deserialize, JsonSchema)]
struct Tree {
    children: Vec<Tree>,
}

/// Takes a recursive type.
#[tool]
fn count_nodes(tree: &Tree) -> usize {
    1 + tree.children.iter().map(count_nodes).sum::<usize>()
}

#[test]
fn a_recursive_type_refers_to_a_definition_that_exists() {
    let schema = &definition("count_nodes")["schema"];
    let reference = schema["properties"]["tree"]["properties"]["children"]["items"]["$ref"].as_str().unwrap();
    assert_eq!(schema.pointer(&reference[1..]).unwrap()["required"], json!(["children"]));
    assert_eq!(call_for_data("count_nodes", json!({ "tree": { "children": [{ "children": [] }] } })), 2);
}

/// Takes a struct's fields as its own arguments.
#[tool]
fn flattened(#[serde(flatten)] item: Item) -> Item {
    item
}

#[test]
fn a_flattened_struct_gives_top_level_arguments() {
    assert_eq!(definition("flattened")["schema"]["required"], json!(["size"]));
    assert_eq!(call_for_data("flattened", json!({ "size": "small" })), json!({ "size": "small" }));
}

macro_rules! length_tool {
    ($name:ident, $type:ty) => {
        /// Comes from a macro.
        #[tool]
        fn $name(value: $type) -> usize {
            value.len()
        }
    };
}

length_tool!(text_length, &str);

#[test]
fn a_macro_can_write_tools() {
    assert_eq!(call_for_data("text_length", json!({ "value": "abc" })), 3);
}
