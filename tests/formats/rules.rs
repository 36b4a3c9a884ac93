//! The rules that each provider's server applies to a declaration, beyond those in its SDK's types.
//! Every declaration in these tests is checked here.

use regex::Regex;
use toolcrib::Value;

use super::Dialect::{self, *};

const COMMON: [&str; 7] = ["type", "description", "enum", "anyOf", "items", "properties", "required"];

pub fn check(dialect: Dialect, tool: &Value) {
    let (name, schema) = (tool["name"].as_str().unwrap(), dialect.schema_in(tool));
    let is_allowed = match dialect {
        Google | Live => {
            is_valid_name(name, "_.:-", 128) && name.starts_with(|c: char| c == '_' || c.is_alphabetic())
        }
        Claude | ClaudeStrict => is_valid_name(name, "_-", 128),
        _ => is_valid_name(name, "_-", 64),
    };
    assert!(is_allowed, "{dialect:?} forbids the name {name}");
    if matches!(dialect, Google | Live) && schema.is_null() {
        return;
    }
    assert!(schema["type"] == "object" && schema["properties"].is_object(), "{dialect:?}: {schema}");
    for keyword in ["anyOf", "oneOf", "allOf", "not", "enum", "$ref"] {
        assert!(schema.get(keyword).is_none(), "{dialect:?} takes no {keyword} at the root: {schema}");
    }
    assert!(jsonschema::draft202012::meta::is_valid(schema), "{dialect:?}: not draft 2020-12: {schema}");
    walk(schema, &mut |node| {
        if let Err(violation) = check_node(dialect, tool["strict"] == true, node, schema) {
            panic!("{dialect:?}: {violation} in {node}, within {schema}");
        }
    });
}

fn check_node(dialect: Dialect, is_strict: bool, node: &Value, root: &Value) -> Result<(), &'static str> {
    let require = |condition: bool, violation| if condition { Ok(()) } else { Err(violation) };
    let has_only = |own: &[&str]| keys(node).all(|key| COMMON.contains(&key) || own.contains(&key));
    let is = |kind: &str| node["type"] == kind || list(&node["type"]).contains(&kind.into());
    let (properties, required) = (&node["properties"], list(&node["required"]));
    let is_declared = |name: &Value| properties.get(name.as_str().unwrap()).is_some();

    require(node["$ref"].as_str().is_none_or(|to| root.pointer(&to[1..]).is_some()), "a dangling $ref")?;
    if matches!(dialect, Claude | ClaudeStrict) {
        require(keys(properties).all(|key| is_valid_name(key, "_.-", 64)), "a forbidden key")?;
    } else {
        require(!is("array") || node["items"].is_object(), "an array with no items")?;
    }
    if is_strict || matches!(dialect, Google | Live) {
        require(
            ["type", "anyOf", "$ref"].iter().filter(|key| node.get(key).is_some()).count() == 1,
            "no single type",
        )?;
        require(required.iter().all(is_declared), "an undeclared required name")?;
        require(node["pattern"].as_str().is_none_or(|pattern| Regex::new(pattern).is_ok()), "look-around")?;
    }
    if is_strict {
        require(!is("object") || node["additionalProperties"] == false, "an open object")?;
    }
    match dialect {
        ChatStrict | ResponsesStrict if is_strict => {
            let bounds = [
                "minimum",
                "maximum",
                "exclusiveMinimum",
                "exclusiveMaximum",
                "multipleOf",
                "minItems",
                "maxItems",
            ];
            require(
                has_only(
                    &[&bounds[..], &["additionalProperties", "pattern", "format", "$ref", "$defs"]].concat(),
                ),
                "an unsupported keyword",
            )?;
            require(node.get("$ref").is_none() || keys(node).count() == 1, "a $ref with siblings")?;
            require(required.len() == keys(properties).count(), "an optional property")
        }
        ClaudeStrict if is_strict => {
            require(
                has_only(&["additionalProperties", "pattern", "format", "default", "minItems"]),
                "an unsupported keyword",
            )?;
            require(node["minItems"].as_u64().unwrap_or(0) <= 1, "minItems above 1")
        }
        Google | Live => {
            let bounds = [
                "minimum",
                "maximum",
                "minLength",
                "maxLength",
                "minItems",
                "maxItems",
                "minProperties",
                "maxProperties",
            ];
            require(
                has_only(&[&bounds[..], &["nullable", "pattern", "format", "default"]].concat()),
                "an unsupported keyword",
            )?;
            require(
                if node.get("anyOf").is_some() {
                    keys(node).count() == 1
                } else {
                    node["type"].is_string() && !is("null")
                },
                "an unsupported type",
            )?;
            require(
                list(&node["enum"]).iter().all(|value| is("string") && value.is_string() && value != ""),
                "an unsupported enum",
            )?;
            require(keys(properties).all(|key| is_valid_name(key, "_", 64)), "a forbidden key")?;
            require(is("object") == keys(properties).next().is_some(), "an object with no properties")
        }
        _ => Ok(()),
    }
}

fn walk(node: &Value, visit: &mut dyn FnMut(&Value)) {
    visit(node);
    let named = ["properties", "$defs"]
        .into_iter()
        .filter_map(|key| node[key].as_object())
        .flat_map(|named| named.values());
    let listed = ["anyOf", "oneOf", "allOf", "prefixItems"].into_iter().flat_map(|key| list(&node[key]));
    let single =
        ["items", "additionalProperties"].into_iter().map(|key| &node[key]).filter(|child| child.is_object());
    named.chain(listed).chain(single).for_each(|child| walk(child, visit));
}

fn is_valid_name(name: &str, punctuation: &str, max: usize) -> bool {
    (1..=max).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn keys(object: &Value) -> impl Iterator<Item = &str> {
    object.as_object().into_iter().flat_map(|object| object.keys()).map(String::as_str)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
