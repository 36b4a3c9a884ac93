//! What each provider's server demands of a declaration, beyond what its SDK's types say. Every
//! declaration in these tests passes through here.

use regex::Regex;
use toolcrib::Value;

use super::Dialect::{self, *};

const COMMON: [&str; 7] = ["type", "description", "enum", "anyOf", "items", "properties", "required"];

pub fn check(dialect: Dialect, tool: &Value) {
    let (name, schema) = (tool["name"].as_str().unwrap(), dialect.schema_in(tool));
    let is_allowed = match dialect {
        Google | Live => fits(name, "_.:-", 128) && name.starts_with(|c: char| c == '_' || c.is_alphabetic()),
        Claude | ClaudeStrict => fits(name, "_-", 128),
        _ => fits(name, "_-", 64),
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
        if let Err(fault) = check_node(dialect, tool["strict"] == true, node, schema) {
            panic!("{dialect:?}: {fault} in {node}, within {schema}");
        }
    });
}

fn check_node(dialect: Dialect, is_strict: bool, node: &Value, root: &Value) -> Result<(), &'static str> {
    let demand = |holds: bool, fault| if holds { Ok(()) } else { Err(fault) };
    let has_only = |own: &[&str]| keys(node).all(|key| COMMON.contains(&key) || own.contains(&key));
    let is = |kind: &str| node["type"] == kind || list(&node["type"]).contains(&kind.into());
    let (properties, required) = (&node["properties"], list(&node["required"]));
    let is_declared = |name: &Value| properties.get(name.as_str().unwrap()).is_some();

    demand(node["$ref"].as_str().is_none_or(|to| root.pointer(&to[1..]).is_some()), "a dangling $ref")?;
    if matches!(dialect, Claude | ClaudeStrict) {
        demand(keys(properties).all(|key| fits(key, "_.-", 64)), "a forbidden key")?;
    } else {
        demand(!is("array") || node["items"].is_object(), "an array with no items")?;
    }
    if is_strict || matches!(dialect, Google | Live) {
        demand(
            ["type", "anyOf", "$ref"].iter().filter(|key| node.get(key).is_some()).count() == 1,
            "no single type",
        )?;
        demand(required.iter().all(is_declared), "an undeclared required name")?;
        demand(node["pattern"].as_str().is_none_or(|pattern| Regex::new(pattern).is_ok()), "look-around")?;
    }
    if is_strict {
        demand(!is("object") || node["additionalProperties"] == false, "an open object")?;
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
            demand(
                has_only(
                    &[&bounds[..], &["additionalProperties", "pattern", "format", "$ref", "$defs"]].concat(),
                ),
                "a keyword",
            )?;
            demand(node.get("$ref").is_none() || keys(node).count() == 1, "a $ref with siblings")?;
            demand(required.len() == keys(properties).count(), "an optional property")
        }
        ClaudeStrict if is_strict => {
            demand(
                has_only(&["additionalProperties", "pattern", "format", "default", "minItems"]),
                "a keyword",
            )?;
            demand(node["minItems"].as_u64().unwrap_or(0) <= 1, "minItems above 1")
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
            demand(
                has_only(&[&bounds[..], &["nullable", "pattern", "format", "default"]].concat()),
                "a keyword",
            )?;
            demand(
                if node.get("anyOf").is_some() {
                    keys(node).count() == 1
                } else {
                    node["type"].is_string() && !is("null")
                },
                "the type",
            )?;
            demand(
                list(&node["enum"]).iter().all(|value| is("string") && value.is_string() && value != ""),
                "the enum",
            )?;
            demand(keys(properties).all(|key| fits(key, "_", 64)), "a forbidden key")?;
            demand(is("object") == keys(properties).next().is_some(), "an object with no properties")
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

fn fits(name: &str, punctuation: &str, max: usize) -> bool {
    (1..=max).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn keys(object: &Value) -> impl Iterator<Item = &str> {
    object.as_object().into_iter().flat_map(|object| object.keys()).map(String::as_str)
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
