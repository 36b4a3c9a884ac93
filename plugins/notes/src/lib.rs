//! Notes that last from one conversation to the next.
//!
//! An example of state. Each call runs in a new instance, so the notes are stored by the host, in
//! `State::Plugin`. All sessions share that state. To keep users' notes separate, give each user a
//! registry with its own state store.

mod note;
mod rank;

use std::cmp::Reverse;
use std::time::SystemTime;

use schemars::JsonSchema;
use serde::Serialize;
use toolcrib_sdk::{Result, State, tool};

use crate::note::Note;

/// The start of every note's key in the state.
const KEY_PREFIX: &str = "note/";

#[derive(Debug, Serialize, JsonSchema)]
struct Recalled {
    /// The total number of matching notes, including those that `limit` leaves out.
    count: usize,
    notes: Vec<Note>,
}

/// Saves a note for later conversations: a fact, a preference or a decision. It replaces any note
/// with the same title, unless `append` is set.
///
/// # Arguments
/// * `title` - A few words that name the subject.
/// * `text` - What to remember, in words that will make sense without this conversation.
/// * `tags` - More words to find it by. Without this, a note keeps the tags that it has.
/// * `append` - Add the text to the note as a new line.
#[tool(capabilities = ["memory"], routing_hint = "the user asks to remember, save or keep something in mind")]
fn remember(
    #[schemars(length(min = 1, max = 120))] title: &str,
    #[schemars(length(min = 1, max = 20_000))] text: &str,
    tags: Option<Vec<String>>,
    #[default] append: bool,
) -> Result<String> {
    let key = state_key(title)?;
    let title = title.trim();
    let (verb, text, old_tags) = match State::Plugin.get::<Note>(&key)? {
        Some(old) if append => ("Added to", format!("{}\n{text}", old.text), old.tags),
        Some(old) => ("Replaced", text.to_owned(), old.tags),
        None => ("Saved", text.to_owned(), Vec::new()),
    };
    let updated = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let note = Note { title: title.to_owned(), text, tags: tags.unwrap_or(old_tags), updated };
    State::Plugin.set(&key, &note)?;
    Ok(format!("{verb} the note \"{title}\"."))
}

/// Finds saved notes by the words in their titles, tags and texts, with the best match first.
///
/// # Arguments
/// * `query` - Words to look for. Without it, the newest notes are returned.
/// * `limit` - The maximum number of notes to return.
#[tool(
    read_only,
    no_cache,
    capabilities = ["memory"],
    routing_hint = "the user refers to something from an earlier conversation",
    depends_on = ["remember", "forget"],
    output_schema = Recalled
)]
fn recall(query: Option<&str>, #[default(10)] limit: usize) -> Result<Recalled> {
    let mut notes: Vec<Note> = Vec::new();
    for key in State::Plugin.keys(KEY_PREFIX)? {
        notes.extend(State::Plugin.get::<Note>(&key)?);
    }
    notes.sort_by_cached_key(|note| Reverse(note.updated.clone()));
    if let Some(query) = query.filter(|query| query.contains(char::is_alphanumeric)) {
        notes = rank::best_first(notes, query);
    }
    let count = notes.len();
    notes.truncate(limit);
    Ok(Recalled { count, notes })
}

/// Deletes a saved note permanently.
///
/// # Arguments
/// * `title` - The note's title, as `recall` gives it.
#[tool(destructive, idempotent, capabilities = ["memory"])]
fn forget(#[schemars(length(min = 1, max = 120))] title: &str) -> Result<String> {
    let key = state_key(title)?;
    let Some(note) = State::Plugin.get::<Note>(&key)? else {
        let near: Vec<String> = recall(Some(title), 3)?.notes.into_iter().map(|note| note.title).collect();
        let hint = if near.is_empty() { String::new() } else { format!("; the nearest are {near:?}") };
        return Err(format!("no note has the title \"{title}\"{hint}").into());
    };
    State::Plugin.delete(&key)?;
    Ok(format!("Deleted the note \"{}\".", note.title))
}

/// Returns the key that a note is stored under. Titles that differ only in case or spacing share a key.
fn state_key(title: &str) -> Result<String> {
    let normalised = title.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    if normalised.is_empty() {
        return Err("the title is blank".into());
    }
    Ok(format!("{KEY_PREFIX}{normalised}"))
}

#[cfg(test)]
mod tests {
    use toolcrib_sdk::testing;

    use super::*;

    fn titles(query: &str) -> Vec<String> {
        recall(Some(query), 10).unwrap().notes.into_iter().map(|note| note.title).collect()
    }

    fn save(notes: &[(&str, &str)]) {
        for (title, text) in notes {
            remember(title, text, None, false).unwrap();
        }
    }

    #[test]
    fn a_note_is_found_in_a_later_session() {
        remember("Drink", "Green tea.", Some(vec!["breakfast".into()]), false).unwrap();
        testing::update_context(|context| context.session = None);
        assert_eq!(titles("breakfast"), ["Drink"]);
    }

    #[test]
    fn the_same_title_replaces_or_appends_and_keeps_the_tags() {
        remember("To do", "old", Some(vec!["home".into()]), false).unwrap();
        assert_eq!(remember(" to  DO", "a", None, false).unwrap(), "Replaced the note \"to  DO\".");
        remember("To do", "b", None, true).unwrap();
        let Recalled { count, notes } = recall(None, 10).unwrap();
        assert_eq!((count, &*notes[0].text, &*notes[0].tags[0]), (1, "a\nb", "home"));
    }

    #[test]
    fn without_a_query_the_newest_come_first() {
        for (title, year) in [("a", 2020), ("b", 2022), ("c", 2021)] {
            let updated = format!("{year}-01-01T00:00:00Z");
            let note = Note { title: title.into(), text: String::new(), tags: Vec::new(), updated };
            State::Plugin.set(&state_key(title).unwrap(), &note).unwrap();
        }
        assert_eq!(titles(" "), ["b", "c", "a"]);
        let Recalled { count, notes } = recall(None, 1).unwrap();
        assert_eq!((count, notes.len()), (3, 1));
    }

    #[test]
    fn titles_and_rare_words_count_most() {
        save(&[
            ("Car", "The key is with the dentist."),
            ("Dentist", "The 3rd."),
            ("Work", "The desk."),
            ("Cat", "Tom."),
        ]);
        assert_eq!(titles("the dentist"), ["Dentist", "Car", "Work"]);
    }

    #[test]
    fn search_ignores_word_endings_and_handles_scripts_without_spaces() {
        save(&[("Meetings", "Weekly."), ("Allergy", "Nuts."), ("旅行", "来月東京に行く")]);
        for (query, title) in
            [("meeting", "Meetings"), ("allergies", "Allergy"), ("nut", "Allergy"), ("東京", "旅行")]
        {
            assert_eq!(titles(query), [title]);
        }
        assert!(titles("we all").is_empty());
    }

    #[test]
    fn forgetting_needs_the_whole_title_and_suggests_it() {
        save(&[("Door code", "1234")]);
        assert!(forget("door").unwrap_err().message().ends_with("the nearest are [\"Door code\"]"));
        forget("DOOR code").unwrap();
        assert!(titles("").is_empty());
        assert_eq!(forget(" ").unwrap_err().message(), "the title is blank");
    }
}
