//! Comparing two texts. It shows an argument with a default value.

use diffy::DiffOptions;
use toolcrib_sdk::tool;

use crate::layout::ending_names;

/// Characters that make two lines differ although they look the same.
const INVISIBLE: [(char, &str); 6] = [
    ('\u{feff}', "byte-order marks"),
    ('\u{a0}', "no-break spaces"),
    ('\u{202f}', "narrow no-break spaces"),
    ('\u{200b}', "zero-width spaces"),
    ('\u{200e}', "left-to-right marks"),
    ('\u{ad}', "soft hyphens"),
];

/// Compares two texts line by line, and gives the changes as a unified diff.
///
/// # Arguments
/// * `old` - The text before.
/// * `new` - The text after.
/// * `context` - How many unchanged lines to show around each change.
#[tool(read_only, idempotent, capabilities = ["text"])]
fn diff_text(old: &str, new: &str, #[default(3)] context: u16) -> String {
    if old == new {
        return "The texts are the same.".to_owned();
    }
    let notes = invisible_differences(old, new);
    // If neither text ends in a newline, add one to both, so that the diff does not report it missing.
    let ending = match () {
        _ if old.ends_with('\n') || new.ends_with('\n') => "",
        _ if old.contains("\r\n") && new.contains("\r\n") => "\r\n",
        _ => "\n",
    };
    let [old, new] =
        [old, new].map(|text| if text.is_empty() { String::new() } else { text.to_owned() + ending });
    let mut options = DiffOptions::new();
    options.set_context_len(context.into()).set_original_filename("old").set_modified_filename("new");
    notes + &options.create_patch(&old, &new).to_string()
}

/// Describes the differences that a diff does not make visible. `patch` skips such lines before a diff.
fn invisible_differences(old: &str, new: &str) -> String {
    let mut notes = String::new();
    let [before, after] = [old, new].map(|text| ending_names(text).join(" and "));
    if !before.is_empty() && !after.is_empty() && (before != after || before.contains("and")) {
        notes += &format!("Line endings: {before} in old, {after} in new.\n");
    }
    for (character, name) in INVISIBLE {
        let [before, after] = [old, new].map(|text| text.matches(character).count());
        if before != after {
            notes += &format!(
                "Number of {name} (U+{:04X}): {before} in old, {after} in new.\n",
                u32::from(character)
            );
        }
    }
    notes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_comes_with_its_context() {
        let diff = diff_text("a\nb\nc\nd", "a\nb\nc\nD", 1);
        assert_eq!(diff, "--- old\n+++ new\n@@ -3,2 +3,2 @@\n c\n-d\n+D\n");
    }

    #[test]
    fn a_removed_final_newline_is_reported() {
        assert!(diff_text("a\n", "a", 3).contains("No newline at end of file"));
    }

    #[test]
    fn an_invisible_difference_is_named_before_the_diff() {
        for (old, note) in [
            ("a b\r\n", "Line endings: CRLF in old, LF in new.\n---"),
            ("\u{feff}a b\n", "Number of byte-order marks (U+FEFF): 1 in old, 0 in new.\n---"),
            ("a\u{a0}b\n", "Number of no-break spaces (U+00A0): 1 in old, 0 in new.\n---"),
        ] {
            assert!(diff_text(old, "a b\n", 3).starts_with(note), "{old:?}");
        }
    }

    #[test]
    fn a_line_added_to_crlf_text_is_the_only_change() {
        assert_eq!(diff_text("a\r\nb", "a\r\nb\r\nc", 0), "--- old\n+++ new\n@@ -2,0 +3 @@\n+c\r\n");
    }

    #[test]
    fn equal_texts_say_so() {
        assert_eq!(diff_text("a", "a", 3), "The texts are the same.");
    }
}
