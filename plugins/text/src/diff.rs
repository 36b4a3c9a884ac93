//! Comparing two texts. It shows an argument with a default value.

use diffy::DiffOptions;
use toolcrib_sdk::tool;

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
    // If neither text ends in a newline, add one to both, so that the diff does not report it missing.
    let ending = if old.ends_with('\n') || new.ends_with('\n') { "" } else { "\n" };
    let [old, new] =
        [old, new].map(|text| if text.is_empty() { String::new() } else { text.to_owned() + ending });
    let mut options = DiffOptions::new();
    options.set_context_len(context.into()).set_original_filename("old").set_modified_filename("new");
    options.create_patch(&old, &new).to_string()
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
    fn equal_texts_say_so() {
        assert_eq!(diff_text("a", "a", 3), "The texts are the same.");
    }
}
