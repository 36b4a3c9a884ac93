//! A calculator, and an example of a plugin that uses no SDK.
//!
//! It implements the four functions of the `tool` interface on bindings that wit-bindgen generates,
//! so it writes its own JSON Schema and parses its own arguments.

mod functions;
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
            "Evaluates an arithmetic expression. Whole numbers are exact up to 38 digits, and others have 15. \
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
mod tests {
    use super::exports::toolcrib::plugin::tool::Guest;
    use super::*;

    fn calculate(expression: &str) -> Result<String, String> {
        Calculator::execute(json!({ "expression": expression }).to_string())
    }

    #[track_caller]
    fn assert_answers(cases: &[(&str, &str)]) {
        for (expression, answer) in cases {
            assert_eq!(calculate(expression).as_deref(), Ok(*answer), "{expression}");
        }
    }

    #[test]
    fn operators_have_their_usual_precedence() {
        assert_answers(&[
            ("2 + 3 * 4", "14"),
            ("(2 + 3) * 4", "20"),
            ("10 - 4 - 3", "3"),
            ("-2^2", "-4"),
            ("2^3^2", "512"),
            ("2 ** -1", "0.5"),
            ("2^3!", "64"),
            ("-7 % 3", "2"),
            ("6 × 7 ÷ 2 − 1", "20"),
        ]);
    }

    #[test]
    fn whole_numbers_are_exact_until_they_overflow() {
        assert_answers(&[
            ("123456789012345678 * 1_000_000_007", "123456789876543201086419746"),
            ("2^100 / 2", "633825300114114700748351602688"),
            ("25!", "15511210043330985984000000"),
            ("0xff + 0b11", "258"),
            ("2^200", "1.60693804425899e60"),
            ("40!", "8.15915283247898e47"),
        ]);
    }

    #[test]
    fn fractions_show_no_floating_point_error() {
        assert_answers(&[
            ("0.1 + 0.2", "0.3"),
            ("1 / 3", "0.333333333333333"),
            ("1.5e3 + .5", "1500.5"),
            ("1e-9", "1e-9"),
            ("-0.0", "0"),
        ]);
    }

    #[test]
    fn functions_take_their_usual_arguments() {
        assert_answers(&[
            ("sqrt(16) + abs(-2)", "6"),
            ("SIN(pi / 2) + ln(e)", "2"),
            ("log(1000) + log(8, 2)", "6"),
            ("round(2.5) + round(3.14159, 2)", "6.14"),
            ("round(1.005, 2)", "1.01"),
            ("round(1250, -2)", "1300"),
            ("floor(2^70 + 1)", "1180591620717411303425"),
            ("max(1, 7.5, 3) - min(4, 2)", "5.5"),
            ("mean(1, 2, 6) + sum(1, 2)", "6"),
            ("gcd(12, -18)", "6"),
        ]);
    }

    #[test]
    fn each_mistake_names_its_cause() {
        for (expression, cause) in [
            ("", "ends too early"),
            ("2 +", "ends too early"),
            ("(1 + 2", "expected `)`"),
            ("1,000", "unexpected `,` at character 2"),
            ("2 × 3 x", "unexpected `x` at character 7"),
            ("1.2.3", "`1.2.3` is not a number"),
            ("1 / 0", "division by zero"),
            ("1 % 0.0", "division by zero"),
            ("sqrt(-1)", "not a real number"),
            ("9^9^9", "too large"),
            ("1000000!", "too large"),
            ("2.5!", "whole number"),
            ("sqrt(1, 2)", "`sqrt` does not take 2 arguments"),
            ("cube(2)", "unknown function `cube`"),
            ("y + 1", "unknown name `y`"),
            (&"(".repeat(100_000), "nested too deeply"),
            (&"-".repeat(100_000), "nested too deeply"),
        ] {
            let error = calculate(expression).unwrap_err();
            assert!(error.contains(cause), "{expression:.20}: {error}");
        }
    }
}
