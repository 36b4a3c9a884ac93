//! What the code that `#[tool]` generates calls. None of it is a stable interface.

use std::fmt::Display;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
pub use {inventory, schemars, serde, serde_json};

use crate::{Error, Output, Result};

pub struct Marked {
    pub position: (&'static str, u32),
    pub name: &'static str,
    /// Runs only when the host asks for definitions, so a call builds no schema.
    pub describe: fn() -> Description,
    pub run: fn(&str) -> Result<Output>,
}

inventory::collect!(Marked);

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

pub fn describe<A: JsonSchema>(
    name: &'static str,
    description: &'static str,
    mut traits: Value,
    hidden: &[&str],
) -> Description {
    let mut schema = schema_of::<A>(SchemaSettings::draft2020_12());
    // Some clients refuse a tool whose schema lacks the key.
    if schema.get("properties").is_none() {
        schema["properties"] = serde_json::json!({});
    }
    if !hidden.is_empty() {
        let mut offered = schema.clone();
        if let Some(Value::Object(properties)) = offered.get_mut("properties") {
            properties.retain(|name, _| !hidden.contains(&name.as_str()));
        }
        if let Some(Value::Array(required)) = offered.get_mut("required") {
            required.retain(|name| !hidden.iter().any(|hidden| name == hidden));
        }
        traits["model_schema"] = offered;
    }
    Description { name, description, schema, traits }
}

pub fn output_schema<T: JsonSchema>() -> Value {
    schema_of::<T>(SchemaSettings::draft2020_12().for_serialize())
}

fn schema_of<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

// A method of the type itself wins over a trait's, which lets a `Result`, an `Output` and a
// `String` each be told apart from "any `Serialize` value".

pub struct Returned<T>(pub T);
pub struct Success<T>(pub T);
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
