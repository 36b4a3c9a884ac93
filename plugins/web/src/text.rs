//! A document's text, and the parts in which a model reads it.

use toolcrib_sdk::Result;

/// The maximum number of characters in a part whose size the caller did not choose.
const DEFAULT_CHARACTERS: usize = 20_000;
/// The maximum size of such a part as JSON. With its notes it stays below 32 KiB, above which the usual
/// configuration stores a result and pages it a second time.
const DEFAULT_BYTES: usize = 30_000;

#[derive(Debug, Default)]
pub struct Text {
    pub content: String,
    /// What the reader must know about all of the content, such as what is missing from it.
    pub notes: Vec<String>,
}

impl Text {
    /// Returns the part that begins at character `start`. The notes follow it, and then where to continue.
    ///
    /// # Errors
    /// Fails if `start` is beyond the end.
    pub fn part(&self, start: usize, max_characters: Option<usize>) -> Result<String> {
        let total = self.content.chars().count();
        if start > 0 && start >= total {
            return Err(format!("the page has only {total} characters").into());
        }
        let rest = &self.content[byte_offset(&self.content, start)..];
        let part = max_characters.map_or_else(|| default_part(rest), |max| &rest[..byte_offset(rest, max)]);
        let end = start + part.chars().count();
        let next = format!("Characters {start} to {end} of {total}. Continue with start {end}.");
        let notes = self.notes.iter().chain((end < total).then_some(&next)).map(|note| format!("[{note}]"));
        let lines: Vec<_> =
            [part.to_owned()].into_iter().chain(notes).filter(|line| !line.is_empty()).collect();
        Ok(lines.join("\n"))
    }
}

fn byte_offset(text: &str, characters: usize) -> usize {
    text.char_indices().nth(characters).map_or(text.len(), |(offset, _)| offset)
}

/// Returns the start of `text` within the default limits, and does not split a line or a word if it can.
fn default_part(text: &str) -> &str {
    let mut bytes = 0;
    let mut characters = text.char_indices().enumerate();
    let excess = characters.find(|&(count, (_, character))| {
        bytes += json_size(character);
        count == DEFAULT_CHARACTERS || bytes > DEFAULT_BYTES
    });
    let Some((_, (limit, _))) = excess else { return text };
    let after_last =
        |separator| text[..limit].rfind(separator).map(|at| at + 1).filter(|&at| at > limit * 3 / 4);
    &text[..after_last('\n').or_else(|| after_last(' ')).unwrap_or(limit)]
}

fn json_size(character: char) -> usize {
    match character {
        '"' | '\\' | '\n' | '\r' | '\t' => 2,
        '\0'..' ' => 6,
        _ => character.len_utf8(),
    }
}

#[cfg(test)]
mod tests {
    use toolcrib_sdk::json;

    use super::*;

    fn text(content: &str) -> Text {
        Text { content: content.to_owned(), notes: Vec::new() }
    }

    #[test]
    fn a_chosen_size_is_counted_in_characters() {
        let text = text("äöüß");
        assert_eq!(text.part(1, Some(2)).unwrap(), "öü\n[Characters 1 to 3 of 4. Continue with start 3.]");
        assert_eq!(text.part(3, Some(usize::MAX)).unwrap(), "ß");
        assert_eq!(text.part(4, None).unwrap_err().message(), "the page has only 4 characters");
    }

    #[test]
    fn default_parts_stay_below_the_cap_and_add_up_to_the_text() {
        for unit in ["a line of words\n", "word ", "x", "語", "😀", "\"\\", "\u{1}", "\r\n"] {
            let text = text(&unit.repeat(25_000));
            let mut read = String::new();
            while read.len() < text.content.len() {
                let part = text.part(read.chars().count(), None).unwrap();
                assert!(json!(part).to_string().len() < 31_000, "{unit:?}");
                let (content, notice) = part.split_once("\n[Characters ").unwrap_or((&part, ""));
                read += content;
                assert!(notice.is_empty() || notice.ends_with(&format!("start {}.]", read.chars().count())));
                assert!(!unit.contains(' ') || content.ends_with(unit), "a line or a word was split");
            }
            assert!(read == text.content, "{unit:?}");
        }
    }

    #[test]
    fn notes_come_before_the_way_to_continue() {
        let text = Text { content: "abc".to_owned(), notes: vec!["Note.".to_owned()] };
        assert_eq!(
            text.part(0, Some(1)).unwrap(),
            "a\n[Note.]\n[Characters 0 to 1 of 3. Continue with start 1.]"
        );
        assert_eq!(text.part(1, None).unwrap(), "bc\n[Note.]");
    }
}
