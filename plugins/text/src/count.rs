//! Counting words, lines, characters and bytes. It shows a struct as a result, with an output schema.

use schemars::JsonSchema;
use serde::Serialize;
use toolcrib_sdk::tool;

#[derive(Debug, PartialEq, Serialize, JsonSchema)]
struct Counts {
    /// Runs of characters between white space.
    words: usize,
    lines: usize,
    /// Unicode code points.
    characters: usize,
    /// The size in UTF-8.
    bytes: usize,
}

/// Counts the words, lines, characters and bytes in a text.
///
/// # Arguments
/// * `text` - The text to measure.
#[tool(read_only, idempotent, capabilities = ["text"], output_schema = Counts)]
fn word_count(text: &str) -> Counts {
    Counts {
        words: text.split_whitespace().count(),
        lines: text.lines().count(),
        characters: text.chars().count(),
        bytes: text.len(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_white_space_separates_words() {
        let counts = word_count("né\u{a0}à  Paris\r\nen 1900\n");
        assert_eq!(counts, Counts { words: 5, lines: 2, characters: 21, bytes: 24 });
    }

    #[test]
    fn empty_text_counts_as_zero() {
        assert_eq!(word_count(""), Counts { words: 0, lines: 0, characters: 0, bytes: 0 });
    }
}
