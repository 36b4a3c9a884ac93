//! Exact comparisons in JSONPath's filters.
//!
//! serde_json_path compares numbers as 64-bit floats. So each number, in the document and in the query, is
//! replaced with a stand-in: a float that compares with the other stand-ins as the exact values do.

use regex::{Captures, Regex};
use serde_json::Value;

use crate::number::{Decimal, Number};
use crate::value::Json;

/// A whole number of up to this many digits stands for itself, because it may be compared with the result
/// of `length` or `count`.
const COUNT_DIGITS: u8 = 8;
/// The step between stand-ins that lie between two whole numbers. A document of the maximum size has
/// fewer than 2^25 numbers, and a float has the bits for both this and [`COUNT_DIGITS`].
const STEP: f64 = 1.0 / (1 << 25) as f64;

/// Returns the document and the query, both with stand-ins.
pub fn with_stand_ins(document: &Json, query: &str) -> (Value, String) {
    // Only a filter looks at numbers, and the result's values come from the original.
    if !query.contains('?') {
        return (document.to_value(&|_| Value::Null), query.to_owned());
    }
    let mut values = Vec::new();
    replace_literals(query, |literal| {
        values.push(literal.value());
        String::new()
    });
    document.any(&mut |part| {
        if let Json::Number(number) = part {
            values.push(number.value());
        }
        false
    });
    values.sort_unstable();
    values.dedup();
    let stand_in = |number: Number| {
        let value = number.value();
        Value::from(stand_in(&value, values.partition_point(|other| *other < value)))
    };
    // The spaces keep the digits of a malformed number, such as 01, from joining a stand-in.
    (document.to_value(&stand_in), replace_literals(query, |literal| format!(" {} ", stand_in(literal))))
}

/// `rank` is the number of values that are less than `value`.
fn stand_in(value: &Decimal, rank: usize) -> f64 {
    let fraction = (rank + 1) as f64 * STEP;
    match value.whole_part(COUNT_DIGITS) {
        Some((whole, true)) => whole,
        Some((whole, false)) => whole + fraction,
        None if value.is_negative() => fraction - 1.0,
        None => 10_f64.powi(COUNT_DIGITS.into()) + fraction,
    }
}

/// Replaces each number that is next to a comparison operator. The others are indexes, or parts of names
/// and strings.
fn replace_literals(query: &str, mut replace: impl FnMut(Number) -> String) -> String {
    const TOKEN: &str = concat!(
        r#"'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[a-zA-Z_[^\x00-\x7f]][0-9a-zA-Z_[^\x00-\x7f]]*|"#,
        r"(-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?)"
    );
    if !query.contains(['=', '<', '>']) {
        return query.to_owned();
    }
    let replace_token = |token: &Captures| {
        let is_compared = |number: &regex::Match| {
            query[..number.start()].trim_end().ends_with(['=', '<', '>'])
                || query[number.end()..].trim_start().starts_with(['=', '!', '<', '>'])
        };
        let literal = token.get(1).filter(is_compared).and_then(|number| Number::new(number.as_str()));
        literal.map_or_else(|| token[0].to_owned(), &mut replace)
    };
    Regex::new(TOKEN).expect("the pattern is valid").replace_all(query, replace_token).into_owned()
}
