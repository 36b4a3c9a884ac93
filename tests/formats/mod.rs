//! Each provider's declarations, calls and results.

mod attachments;
mod calls;
mod dialects;
mod gemini_schemas;
mod names;
mod portable;
mod properties;
pub mod results;
#[cfg(feature = "rig-0-44")]
mod rig;
mod rules;
mod schemas;
mod stopped;
mod strict_schemas;

pub use dialects::Dialect;
use toolcrib::{Definition, Output, Registry, Tool, Value, from_async_fn, json};

/// A tool whose data is the arguments that it received.
pub fn echo(name: &str, schema: Value) -> impl Tool + use<> {
    crate::registry::echo(Definition::new(name, "Echoes.", schema))
}

/// A tool that always returns `output`.
fn answering(name: &str, output: Output) -> impl Tool + use<> {
    from_async_fn(Definition::new(name, "Answers.", json!({})), move |_: Value, _| {
        std::future::ready(Ok(output.clone()))
    })
}

/// A registry of one [`echo`], named `tool`.
pub fn registry_of(schema: &Value) -> Registry {
    Registry::from_tools([echo("tool", schema.clone())])
        .unwrap_or_else(|problem| panic!("{problem}: {schema}"))
}

pub fn object(properties: Value, required: &[&str]) -> Value {
    let mut schema = json!({"type": "object", "properties": properties});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

/// An object schema with one required property, `v`, which has this schema.
pub fn object_with_v(schema: Value) -> Value {
    object(json!({"v": schema}), &["v"])
}

/// A recursive schema.
pub fn tree() -> Value {
    let node = object(
        json!({"label": {"type": "string"}, "children": {"type": "array", "items": {"$ref": "#/$defs/Node"}}}),
        &["label"],
    );
    json!({"type": "object", "properties": {"v": {"$ref": "#/$defs/Node"}}, "required": ["v"], "$defs": {"Node": node}})
}
