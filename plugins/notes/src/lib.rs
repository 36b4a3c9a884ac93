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
/// with the same title and returns that note's text, unless `append` is set.
///
/// # Arguments
/// * `title` - A few words that name the subject.
/// * `text` - What to remember, in words that will make sense without this conversation.
/// * `tags` - More words to find it by. Without this, a note keeps the tags that it has.
/// * `append` - Add the text to the note as a new line, and the tags to its tags.
#[tool(capabilities = ["memory"], routing_hint = "the user asks to remember, save or keep something in mind")]
fn remember(
    #[schemars(length(min = 1, max = 120))] title: &str,
    #[schemars(length(min = 1, max = 20_000))] text: &str,
    tags: Option<Vec<String>>,
    #[default] append: bool,
) -> Result<String> {
    let key = state_key(title)?;
    let title = title.trim();
    let (reply, text, tags) = match State::Plugin.get::<Note>(&key)? {
        Some(mut old) if append => {
            let added: Vec<_> = tags.into_iter().flatten().filter(|tag| !old.tags.contains(tag)).collect();
            old.tags.extend(added);
            (format!("Added to the note \"{title}\"."), format!("{}\n{text}", old.text), old.tags)
        }
        Some(old) => {
            // The model may not have known that the title was taken, so it gets what it needs to undo this.
            let lost =
                if text.contains(&old.text) { String::new() } else { format!(" It said:\n{}", old.text) };
            let tags = tags.unwrap_or(old.tags);
            (format!("Replaced the note \"{title}\".{lost}"), text.to_owned(), tags)
        }
        None => (format!("Saved the note \"{title}\"."), text.to_owned(), tags.unwrap_or_default()),
    };
    let updated = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let note = Note { title: title.to_owned(), text, tags, updated };
    State::Plugin.set(&key, &note)?;
    Ok(reply)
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
mod tests;
