//! Sorting lines.

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_sdk::tool;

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
#[tool(read_only, idempotent, capabilities = ["text"])]
fn sort_lines(
    text: &str,
    #[default(Order::Natural)] order: Order,
    #[default] reverse: bool,
    #[default] unique: bool,
) -> String {
    let mut seen = HashSet::new();
    let mut lines: Vec<&str> = text.lines().filter(|line| !unique || seen.insert(*line)).collect();
    match order {
        Order::Natural => lines.sort_by_cached_key(|line| natural_key(line)),
        Order::Numeric => lines.sort_by(|a, b| leading_number(a).total_cmp(&leading_number(b))),
        Order::Exact => lines.sort(),
        Order::Unchanged => {}
    }
    if reverse {
        lines.reverse();
    }
    lines.join("\n")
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

/// Returns the number at the start of `line`, or infinity if there is none, so that the line sorts last.
fn leading_number(line: &str) -> f64 {
    let line = line.trim_start();
    let length = line.find(|c| !matches!(c, '0'..='9' | '+' | '-' | '.' | 'e' | 'E')).unwrap_or(line.len());
    (1..=length.min(64)).rev().find_map(|end| line[..end].parse().ok()).unwrap_or(f64::INFINITY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn natural_order_reads_digits_as_numbers_and_ignores_case() {
        let sorted = sort_lines("v10\nV9\nv1.10\nv1.2\nv007\na", Order::Natural, false, false);
        assert_eq!(sorted, "a\nv1.2\nv1.10\nv007\nV9\nv10");
    }

    #[test]
    fn numeric_order_puts_lines_without_a_number_last() {
        let sorted = sort_lines("total\n1e3\n 12eggs\n-4.5 below\n2.25", Order::Numeric, false, false);
        assert_eq!(sorted, "-4.5 below\n2.25\n 12eggs\n1e3\ntotal");
    }

    #[test]
    fn duplicates_are_removed_with_or_without_sorting() {
        assert_eq!(sort_lines("b\r\na\nb\nB", Order::Unchanged, false, true), "b\na\nB");
        assert_eq!(sort_lines("a\nB\nb\na", Order::Exact, true, true), "b\na\nB");
    }
}
