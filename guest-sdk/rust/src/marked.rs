//! Run-time support for the code that `#[tool]` generates, exported as `__private`. It is not a stable
//! interface. The macro uses the same names in the host crate's `__private`, so the two must match.

use std::fmt::Display;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
pub use {inventory, schemars, serde, serde_json};

use crate::{Error, Output, Result};

/// The record that `#[tool]` registers for one function.
pub struct Marked {
    /// The function's file and line, by which tools are sorted.
    pub position: (&'static str, u32),
    pub name: &'static str,
    /// Runs only when the host asks for definitions, so a call builds no schema.
    pub describe: fn() -> Description,
    /// Calls the function with arguments given as JSON text.
    pub run: fn(&str) -> Result<Output>,
}

inventory::collect!(Marked);

/// A tool's definition, as the host receives it.
pub struct Description {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    pub(crate) schema: Value,
    pub(crate) traits: Value,
}

pub(crate) fn descriptions() -> Vec<Description> {
    let mut tools: Vec<&Marked> = inventory::iter::<Marked>().collect();
    tools.sort_by_key(|tool| (tool.position, tool.name));
    tools.iter().map(|tool| (tool.describe)()).collect()
}

pub(crate) fn execute(name: &str, arguments: &str) -> Result<Output> {
    match inventory::iter::<Marked>().find(|tool| tool.name == name) {
        Some(tool) => (tool.run)(arguments),
        None => Err(format_args!("this plugin has no tool named `{name}`").into()),
    }
}

pub fn parse<A: DeserializeOwned>(arguments: &str) -> Result<A> {
    serde_json::from_str(arguments).map_err(|error| format_args!("invalid arguments: {error}").into())
}

/// Builds a tool's definition. `A` is the generated struct of its arguments, and `hidden` names the
/// arguments that the model must not see.
pub fn describe<A: JsonSchema>(
    name: &'static str,
    description: &'static str,
    mut traits: Value,
    hidden: &[&str],
) -> Description {
    let mut schema = schema_of::<A>(SchemaSettings::draft2020_12());
    // Some clients refuse a tool whose schema has no `properties`.
    if schema.get("properties").is_none() {
        schema["properties"] = serde_json::json!({});
    }
    if !hidden.is_empty() {
        let mut model_schema = schema.clone();
        if let Some(Value::Object(properties)) = model_schema.get_mut("properties") {
            properties.retain(|name, _| !hidden.contains(&name.as_str()));
        }
        if let Some(Value::Array(required)) = model_schema.get_mut("required") {
            required.retain(|name| !hidden.iter().any(|hidden| name == hidden));
        }
        traits["model_schema"] = model_schema;
    }
    Description { name, description, schema, traits }
}

pub fn output_schema<T: JsonSchema>() -> Value {
    schema_of::<T>(SchemaSettings::draft2020_12().for_serialize())
}

fn schema_of<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

// The wrappers below choose a conversion by a tool's return type, without specialization. Rust prefers
// an inherent method to a trait method of the same name. So specific types (`Result`, `Output`,
// `String`, `Error`) get inherent methods, and every other type falls back to a trait's.

/// A tool's return value. `split` turns it into a `Result`, if it is not one already.
pub struct Returned<T>(pub T);
/// The `Ok` value. `output` converts it to an [`Output`].
pub struct Success<T>(pub T);
/// The `Err` value. `error` converts it to an [`Error`].
pub struct Failure<E>(pub E);

impl<T, E> Returned<Result<T, E>> {
    pub fn split(self) -> Result<T, E> {
        self.0
    }
}

pub trait NotResult<T> {
    fn split(self) -> Result<T>;
}

impl<T> NotResult<T> for Returned<T> {
    fn split(self) -> Result<T> {
        Ok(self.0)
    }
}

impl Success<Output> {
    pub fn output(self) -> Result<Output> {
        Ok(self.0)
    }
}

impl Success<String> {
    pub fn output(self) -> Result<Output> {
        Ok(Output::text(self.0))
    }
}

pub trait AnyValue {
    fn output(self) -> Result<Output>;
}

impl<T: Serialize> AnyValue for Success<T> {
    fn output(self) -> Result<Output> {
        let json = serde_json::to_string(&self.0)?;
        Ok(match json.as_bytes() {
            b"null" => Output::default(),
            [b'"', ..] => Output::text(serde_json::from_str::<String>(&json)?),
            _ => Output { data: Some(json), ..Output::default() },
        })
    }
}

impl Failure<Error> {
    pub fn error(self) -> Error {
        self.0
    }
}

impl Failure<Output> {
    pub fn error(self) -> Error {
        Error::from_output(self.0)
    }
}

pub trait AnyError {
    fn error(self) -> Error;
}

impl<E: Display> AnyError for Failure<E> {
    fn error(self) -> Error {
        self.0.into()
    }
}
