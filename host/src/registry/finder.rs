//! For more tools than a model should see at once: a pair that finds tools and calls one by name.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{AnyTool, Registry, prompt};
use crate::schema;
use crate::tool::{Context, Definition, Error, ErrorKind, Output, Tool};

const FIND: &str = "find_tools";
const CALL: &str = "call_tool";
const DEFAULT_FOUND: u64 = 5;

pub(super) struct Pair([AnyTool; 2]);

impl Pair {
    pub fn tools(&self) -> impl Iterator<Item = &AnyTool> {
        self.0.iter()
    }
}

impl Registry {
    /// A handle that lists only the `is_core` tools, with `find_tools` and `call_tool`. Through
    /// those a model reaches every other allowed tool, even one that arrives later.
    #[must_use]
    pub fn with_search(&self) -> Registry {
        let all = self.without_search();
        let ready =
            |tool: Arc<dyn crate::tool::Execute>, definition| AnyTool::already_checked(definition, tool);
        let (find, call) = (Find(all.clone()), Relay);
        let (finding, calling) = (find.definition(), call.definition());
        let pair = Pair([ready(Arc::new(find), finding), ready(Arc::new(call), calling)]);
        Registry { finder: Some(Arc::new(pair)), ..all }
    }

    pub(crate) fn without_search(&self) -> Registry {
        Registry { finder: None, ..self.clone() }
    }

    /// The tool and arguments inside a `call_tool`, which becomes that call before anything else, so
    /// that observers, approval and batches see the real tool, once. Where they are not well formed,
    /// the schema of `call_tool` will say so.
    pub(super) fn inner_call(&self, name: &str, arguments: &Value) -> Option<(String, Value)> {
        if self.finder.is_none() || name != CALL {
            return None;
        }
        let mut outer = schema::parse_arguments(arguments.clone()).ok()?;
        let has_others = outer.as_object()?.keys().any(|key| key != "name" && key != "arguments");
        match outer["name"].take() {
            Value::String(inner) if !has_others => Some((inner, outer["arguments"].take())),
            _ => None,
        }
    }
}

struct Find(Registry);

impl Tool for Find {
    fn definition(&self) -> Definition {
        let schema = json!({
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "A few words on the task."},
                "limit": {"type": "integer", "minimum": 1, "maximum": 50, "default": DEFAULT_FOUND},
            },
            "required": ["query"],
            "additionalProperties": false,
        });
        let description = "Finds tools for a task among many that are not listed. Run one with call_tool.";
        let mut definition = Definition::new(FIND, description, schema);
        definition.traits.read_only = true;
        definition
    }

    async fn call(&self, arguments: Value, _: &Context) -> Result<Output, Error> {
        let limit = arguments["limit"].as_u64().unwrap_or(DEFAULT_FOUND) as usize;
        let found = self.0.search(arguments["query"].as_str().unwrap_or_default(), limit);
        let describe = |tool: &Definition| {
            let mut entry =
                json!({"name": tool.name, "description": tool.description, "schema": tool.model_schema()});
            if let Some(rules) = prompt::rules(tool) {
                entry["rules"] = rules.into();
            }
            if tool.traits.deprecated {
                entry["deprecated"] = true.into();
            }
            entry
        };
        let output = if found.is_empty() {
            Output::text("No tool matches. Try other words.")
        } else {
            Output::default()
        };
        Ok(output.with_data(
            json!({"tools": found.iter().map(|tool| describe(tool.definition())).collect::<Value>()}),
        ))
    }
}

/// Declares `call_tool`. It runs only when asked to call itself.
struct Relay;

impl Tool for Relay {
    fn definition(&self) -> Definition {
        let schema = json!({
            "type": "object",
            "properties": {
                "name": {"type": "string", "description": "The tool's name, as find_tools gave it."},
                "arguments": {"type": "object", "description": "Arguments that fit the tool's schema."},
            },
            "required": ["name"],
            "additionalProperties": false,
        });
        Definition::new(CALL, "Runs a tool that find_tools found.", schema)
    }

    async fn call(&self, _: Value, _: &Context) -> Result<Output, Error> {
        Err(Error::new(ErrorKind::InvalidArguments, "`name` must be a tool that find_tools found"))
    }
}
