//! Sorting lines.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_sdk::{Result, tool};

use crate::layout;
use crate::numeric::{self, DecimalMark};

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Order {
    Natural,
    Numeric,
    Exact,
    Unchanged,
}

/// Sorts the lines of a text, and can remove repeated ones.
///
/// # Arguments
/// * `text` - One item on each line.
/// * `order` - `natural` ignores case and puts item2 before item10. `numeric` goes by the number
///   that starts each line. `exact` goes by code point. `unchanged` does not sort.
/// * `reverse` - Put the last line first.
/// * `unique` - Keep only the first of equal lines.
/// * `decimal_mark` - For `numeric`, if the numbers are ambiguous, as 1,234 is.
#[tool(read_only, idempotent, capabilities = ["text"])]
fn sort_lines(
    text: &str,
    #[default(Order::Natural)] order: Order,
    #[default] reverse: bool,
    #[default] unique: bool,
    decimal_mark: Option<DecimalMark>,
) -> Result<String> {
    let mut seen = HashSet::new();
    let lines = layout::lines(layout::split_bom(text).1).map(|(line, _)| line);
    let mut lines: Vec<&str> = lines.filter(|line| !unique || seen.insert(*line)).collect();
    match order {
        Order::Natural => lines.sort_by_cached_key(|line| natural_key(line)),
        Order::Numeric => numeric::sort(&mut lines, decimal_mark)?,
        Order::Exact => lines.sort(),
        Order::Unchanged => {}
    }
    if reverse {
        lines.reverse();
    }
    Ok(layout::with_lines(text, &lines))
}

/// Builds a sort key that ignores case and orders numbers by value. Each run of digits loses its
/// leading zeros and is prefixed with its length, so that a shorter number sorts before a longer one.
fn natural_key(line: &str) -> Vec<u8> {
    let mut key = Vec::new();
    for run in line.to_lowercase().as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if run[0].is_ascii_digit() {
            let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
            // This marker keeps a number where a digit would sort among the other characters.
            key.push(b'0');
            key.extend(digits.len().to_be_bytes());
            key.extend(digits);
        } else {
            key.extend(run);
        }
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn natural_order_reads_digits_as_numbers_and_ignores_case() {
        let sorted = sort_lines("v10\nV9\nv1.10\nv1.2\nv007\na", Order::Natural, false, false, None).unwrap();
        assert_eq!(sorted, "a\nv1.2\nv1.10\nv007\nV9\nv10");
    }

    #[test]
    fn numeric_order_puts_lines_without_a_number_last() {
        let sorted =
            sort_lines("total\n1e3\n 12eggs\n-4.5 below\n2.25", Order::Numeric, false, false, None).unwrap();
        assert_eq!(sorted, "-4.5 below\n2.25\n 12eggs\n1e3\ntotal");
    }

    #[test]
    fn line_endings_and_a_byte_order_mark_stay_in_their_places() {
        for (text, sorted) in [
            ("\u{feff}b\r\na\r\nb\r\n", "\u{feff}a\r\nb\r\n"),
            ("b\ra\rb", "a\rb"),
            ("b\na\n", "a\nb\n"),
            ("", ""),
        ] {
            assert_eq!(sort_lines(text, Order::Natural, false, true, None).unwrap(), sorted);
        }
    }

    #[test]
    fn duplicates_are_removed_with_or_without_sorting() {
        assert_eq!(sort_lines("b\na\nb\r\nB", Order::Unchanged, false, true, None).unwrap(), "b\na\nB");
        assert_eq!(sort_lines("a\nB\nb\na", Order::Exact, true, true, None).unwrap(), "b\na\nB");
    }
}
