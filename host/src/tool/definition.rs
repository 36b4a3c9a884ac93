//! What a tool says about itself.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Problem, ProblemKind, Traits, text};

/// The maximum length of a name, in bytes. Model providers accept 64 or 128, so a longer name gets an alias.
const MAX_NAME: usize = 256;
/// The maximum length of a description, in bytes. It is sent with every request to a model.
const MAX_DESCRIPTION: usize = 64 << 10;

/// A tool's name, description, schema and traits.
///
/// ```
/// use toolcrib::{Definition, json};
///
/// let mut definition = Definition::new("now", "Tells the time.", json!({"type": "object"}));
/// definition.traits.read_only = true;
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Definition {
    /// The name by which a model calls the tool.
    pub name: String,
    /// What the tool does and when to use it.
    pub description: String,
    /// A JSON Schema for the arguments, in any draft from 4 to 2020-12. Its root is an object.
    pub schema: Value,
    /// How the tool is to be offered and run.
    #[serde(rename = "metadata", default)]
    pub traits: Traits,
}

impl Definition {
    /// Creates a definition with no traits.
    pub fn new(name: impl Into<String>, description: impl Into<String>, schema: Value) -> Definition {
        Definition { name: name.into(), description: description.into(), schema, traits: Traits::default() }
    }

    /// Creates a definition whose schema is generated from `A`, the arguments' type.
    pub fn of<A: JsonSchema>(name: impl Into<String>, description: impl Into<String>) -> Definition {
        Definition::new(name, description, schema_of::<A>(SchemaSettings::draft2020_12()))
    }

    /// Sets traits from a JSON object, as a plugin's `metadata` does.
    ///
    /// # Errors
    ///
    /// A [`Definition`](ProblemKind::Definition) problem if `traits` is not an object, or if a known
    /// trait has a value of the wrong type.
    pub fn with_traits(mut self, traits: Value) -> Result<Definition, Problem> {
        match self.traits.set(traits) {
            Ok(()) => Ok(self),
            Err(cause) => Err(self.problem(cause)),
        }
    }

    /// The schema that a model sees: `model_schema` if there is one.
    pub fn model_schema(&self) -> &Value {
        self.traits.model_schema.as_ref().unwrap_or(&self.schema)
    }

    /// Checks the name and the description. The registry checks the schemas.
    pub(crate) fn check(&self) -> Result<(), Problem> {
        let invalid =
            |message: &str, help: String| Err(Problem::new(ProblemKind::Definition, message).with_help(help));
        if self.name.trim().is_empty() {
            return invalid("a tool has an empty name", "give each tool a name that a model can call".into());
        }
        let (cause, help) = if self.name.len() > MAX_NAME {
            (format!("its name is longer than {MAX_NAME} bytes"), "shorten it")
        } else if self.name.contains(text::is_unsafe) {
            ("its name contains a control character".to_owned(), "use letters, digits, `_` and `-`")
        } else if self.description.len() > MAX_DESCRIPTION {
            (format!("its description is longer than {}", text::size(MAX_DESCRIPTION)), "shorten it")
        } else {
            return Ok(());
        };
        Err(self.problem(cause).with_help(help))
    }

    pub(crate) fn problem(&self, cause: impl std::fmt::Display) -> Problem {
        Problem::new(
            ProblemKind::Definition,
            format_args!("tool `{}`: {cause}", text::one_line(&self.name, 80)),
        )
    }
}

pub(crate) fn schema_of<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}
