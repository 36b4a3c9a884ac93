//! Run-time support for the code that `#[tool]` generates. None of it is a stable interface.

#![allow(missing_docs, clippy::missing_errors_doc, reason = "only generated code calls these")]

use std::any::{TypeId, type_name};
use std::fmt::Display;
use std::sync::Arc;

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::Serialize;
use serde_json::Value;
pub use {inventory, schemars, serde, serde_json};

use super::hide::hide_arguments;
use super::{AnyTool, IntoProvider, IntoTool, Provider};
use crate::tool::{Definition, Error, Output, Problem, ProblemKind, schema_of};

/// A function that is marked `#[tool]`. `inventory` collects them all when the program starts.
pub struct Marked {
    /// Its file and line, which give `#[tool(auto)]` functions a stable order.
    pub position: (&'static str, u32),
    pub function: fn() -> TypeId,
    pub auto: bool,
    pub make: fn() -> Result<AnyTool, Problem>,
}

inventory::collect!(Marked);

/// A type whose `impl` block is marked `#[tool]`.
pub trait Methods: Send + Sync + 'static {
    fn provider(this: Arc<Self>) -> Result<Provider, Problem>;
}

impl<T: Methods> IntoProvider<()> for T {
    fn into_provider(self) -> Result<Provider, Problem> {
        T::provider(Arc::new(self))
    }
}

impl<T: Methods> IntoProvider<Arc<()>> for Arc<T> {
    fn into_provider(self) -> Result<Provider, Problem> {
        T::provider(self)
    }
}

/// Implements [`IntoTool`] for functions with each number of parameters, from 24 down to none.
macro_rules! marked_functions {
    ($($first:ident $($rest:ident)*)?) => {
        impl<F: Fn($($first, $($rest),*)?) -> R + 'static, R, $($first, $($rest),*)?> IntoTool<fn($($first, $($rest),*)?) -> R> for F {
            fn into_tool(self) -> Result<AnyTool, Problem> {
                find(TypeId::of::<F>(), type_name::<F>())
            }
        }
        $(marked_functions!($($rest)*);)?
    };
}

marked_functions!(A1 A2 A3 A4 A5 A6 A7 A8 A9 A10 A11 A12 A13 A14 A15 A16 A17 A18 A19 A20 A21 A22 A23 A24);

pub type Description = Result<Definition, Problem>;

/// The tool that `#[tool]` generated for the function of this type.
fn find(function: TypeId, name: &str) -> Result<AnyTool, Problem> {
    let marked =
        inventory::iter::<Marked>().find(|marked| (marked.function)() == function).ok_or_else(|| {
            Problem::new(ProblemKind::Definition, format_args!("`{name}` is not marked as a tool"))
                .with_help("put #[tool] on the function, or wrap a closure in `from_fn`")
        })?;
    (marked.make)()
}

/// The tools of all `#[tool(auto)]` functions.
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

// These wrappers choose a conversion by a function's return type. An inherent method takes priority over
// a trait's method, so `Result`, `Output` and `Error` get their own conversions, and any other type
// falls back to the traits for `Serialize` values and `Display` errors.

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
