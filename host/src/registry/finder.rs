//! The tools `find_tools` and `call_tool`, for a registry with more tools than a model should see at
//! once.

use std::sync::Arc;

use serde_json::{Value, json};

use super::catalog::Catalog;
use super::{AnyTool, prompt};
use crate::tool::{Context, Definition, Error, ErrorKind, Output, Tool};

const FIND: &str = "find_tools";
pub(super) const CALL: &str = "call_tool";
const DEFAULT_LIMIT: u64 = 5;

/// How a model runs a tool that it has found.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    CallTool,
    Scripts,
}

/// `find_tools` and `call_tool`, for one catalog.
pub(super) struct SearchTools {
    tools: [AnyTool; 2],
    pub reach: Reach,
}

impl SearchTools {
    pub fn new(catalog: Catalog, reach: Reach) -> SearchTools {
        fn built_in(tool: impl Tool) -> AnyTool {
            AnyTool::built_in(tool.definition(), Arc::new(tool))
        }
        SearchTools { tools: [built_in(FindTools(catalog, reach)), built_in(CallTool)], reach }
    }

    pub fn tools(&self) -> impl Iterator<Item = &AnyTool> {
        self.tools.iter()
    }

    /// Whether a model is shown this tool without searching.
    pub fn offers(&self, tool: &AnyTool) -> bool {
        (tool.definition().traits.is_core || (self.reach == Reach::Scripts && runs_scripts(tool)))
            && self.tools().all(|built_in| built_in.name() != tool.name())
    }
}

pub(super) fn runs_scripts(tool: &AnyTool) -> bool {
    tool.definition().traits.capabilities.iter().any(|capability| capability == "script")
}

/// The tool that `call_tool` is asked to run with these parsed arguments. Such a call is unwrapped before
/// every other step, so that observers, approval and batches see the real tool, and see it once. It is
/// `None` for malformed arguments, which validation against the schema of `call_tool` then reports.
pub(super) fn inner_name(arguments: &Value) -> Option<&str> {
    let has_others = arguments.as_object()?.keys().any(|key| key != "name" && key != "arguments");
    arguments["name"].as_str().filter(|_| !has_others)
}

struct FindTools(Catalog, Reach);

impl Tool for FindTools {
    fn definition(&self) -> Definition {
        let schema = json!({
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "A few words on the task."},
                "limit": {"type": "integer", "minimum": 1, "maximum": 50, "default": DEFAULT_LIMIT},
            },
            "required": ["query"],
            "additionalProperties": false,
        });
        let description = match self.1 {
            Reach::CallTool => {
                "Finds tools for a task among many that are not listed. Run one with call_tool."
            }
            Reach::Scripts => {
                "Finds tools for a task among many that are not listed. Run one from a script, or with call_tool if that is listed."
            }
        };
        let mut definition = Definition::new(FIND, description, schema);
        definition.traits.read_only = true;
        definition
    }

    async fn call(&self, arguments: Value, context: &Context) -> Result<Output, Error> {
        let catalog = context.user().map_or_else(|| self.0.clone(), |user| self.0.for_user(user.clone()));
        let limit = arguments["limit"].as_u64().unwrap_or(DEFAULT_LIMIT) as usize;
        let found = catalog.search(arguments["query"].as_str().unwrap_or_default(), limit);
        let describe = |tool: &Definition| {
            let mut entry =
                json!({"name": tool.name, "description": tool.description, "schema": tool.model_schema()});
            if let Some(schema) = tool.traits.output_schema.as_ref().filter(|_| self.1 == Reach::Scripts) {
                entry["returns"] = schema.clone();
            }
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

/// Provides the definition of `call_tool`. Ordinary calls are [unwrapped](inner_name), so this runs only when
/// `call_tool` is asked to call itself.
struct CallTool;

impl Tool for CallTool {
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
