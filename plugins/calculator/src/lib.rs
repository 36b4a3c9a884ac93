//! A calculator, and an example of a plugin that uses no SDK.
//!
//! It implements the four functions of the `tool` interface on bindings that wit-bindgen generates,
//! so it writes its own JSON Schema and parses its own arguments.

mod commas;
mod functions;
mod literal;
mod number;
mod parser;

use serde_json::{Value, json};

wit_bindgen::generate!({ path: "../../wit", world: "tool-plugin" });

/// The plugin's one tool.
pub struct Calculator;

// The unit tests are built natively, and a native linker rejects a component's export names.
#[cfg(target_family = "wasm")]
export!(Calculator);

impl exports::toolcrib::plugin::tool::Guest for Calculator {
    fn name() -> String {
        "calculate".to_owned()
    }

    fn description() -> String {
        format!(
            "Evaluates an arithmetic expression. Arithmetic is exact up to 1,000 digits. Roots, logarithms \
             and fractions that do not end within 40 places are given to 15 digits. \
             Operators: + - * / % (remainder) ^ (power) ! (factorial). Constants: pi, e. \
             Functions, with angles in radians: {}.",
            functions::names().join(", ")
        )
    }

    fn schema() -> String {
        let expression = json!({ "type": "string", "description": "Such as `(2 + 3) * sqrt(16)`." });
        json!({
            "type": "object",
            "properties": { "expression": expression },
            "required": ["expression"],
            "additionalProperties": false,
        })
        .to_string()
    }

    fn execute(arguments: String) -> Result<String, String> {
        let arguments: Value = serde_json::from_str(&arguments).map_err(|error| error.to_string())?;
        let expression = arguments["expression"].as_str().ok_or("`expression` must be a string")?;
        Ok(parser::evaluate(expression)?.to_string())
    }
}

#[cfg(test)]
mod tests;
