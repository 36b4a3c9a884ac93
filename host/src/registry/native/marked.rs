//! What the code that `#[tool]` generates calls. None of it is a stable interface.

#![allow(missing_docs)]

use std::any::TypeId;
use std::fmt::Display;
use std::sync::Arc;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::Serialize;
use serde_json::Value;
pub use {inventory, schemars, serde, serde_json};

use crate::registry::overrides::hide_arguments;
use crate::registry::{AnyTool, Provider};
use crate::tool::{Definition, Error, Output, Problem, ProblemKind, schema_of};

pub struct Marked {
    pub position: (&'static str, u32),
    pub function: fn() -> TypeId,
    pub auto: bool,
    pub make: fn() -> Result<AnyTool, Problem>,
}

inventory::collect!(Marked);

pub trait Methods: Send + Sync + 'static {
    fn provider(this: Arc<Self>) -> Result<Provider, Problem>;
}

pub type Description = Result<Definition, Problem>;

pub(super) fn find(function: TypeId, name: &str) -> Result<AnyTool, Problem> {
    let marked =
        inventory::iter::<Marked>().find(|marked| (marked.function)() == function).ok_or_else(|| {
            Problem::new(ProblemKind::Definition, format_args!("`{name}` is not marked as a tool"))
                .with_help("put #[tool] on the function, or wrap a closure in `from_fn`")
        })?;
    (marked.make)()
}

pub(crate) fn automatic() -> impl Iterator<Item = Result<AnyTool, Problem>> {
    let mut tools: Vec<_> = inventory::iter::<Marked>().filter(|marked| marked.auto).collect();
    tools.sort_by_key(|marked| marked.position);
    tools.into_iter().map(|marked| (marked.make)())
}

pub fn describe<A: JsonSchema>(name: &str, description: &str, traits: Value, hidden: &[&str]) -> Description {
    let mut definition = Definition::of::<A>(name, description).with_traits(traits)?;
    if !hidden.is_empty() {
        hide_arguments(&mut definition, &|name| hidden.contains(&name))?;
    }
    Ok(definition)
}

pub fn output_schema<T: JsonSchema>() -> Value {
    schema_of::<T>(SchemaSettings::draft2020_12().for_serialize())
}

// A method of the type itself wins over a trait's, which lets a `Result`, an `Output` and an
// `Error` each be told apart from "any `Serialize` value" and "anything printable".

pub struct Returned<T>(pub T);
pub struct Success<T>(pub T);
pub struct Failure<E>(pub E);

impl<T, E> Returned<Result<T, E>> {
    pub fn split(self) -> Result<T, E> {
        self.0
    }
}

pub trait NotResult<T> {
    fn split(self) -> Result<T, Error>;
}

impl<T> NotResult<T> for Returned<T> {
    fn split(self) -> Result<T, Error> {
        Ok(self.0)
    }
}

impl Success<Output> {
    pub fn output(self) -> Result<Output, Error> {
        Ok(self.0)
    }
}

pub trait AnyValue {
    fn output(self) -> Result<Output, Error>;
}

impl<T: Serialize> AnyValue for Success<T> {
    fn output(self) -> Result<Output, Error> {
        Ok(serde_json::to_value(self.0)?.into())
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
        Error::tool(self.0)
    }
}
