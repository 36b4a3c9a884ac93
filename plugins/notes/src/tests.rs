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
    assert_eq!(remember(" to  DO", "a", None, false).unwrap(), "Replaced the note \"to  DO\". It said:\nold");
    remember("To do", "b", None, true).unwrap();
    let Recalled { count, notes } = recall(None, 10).unwrap();
    assert_eq!((count, &*notes[0].text, &*notes[0].tags[0]), (1, "a\nb", "home"));
}

#[test]
fn appending_adds_tags_and_loses_none() {
    remember("Trip", "a", Some(vec!["home".into()]), false).unwrap();
    remember("Trip", "b", Some(vec!["work".into(), "home".into()]), true).unwrap();
    assert_eq!(recall(None, 1).unwrap().notes[0].tags, ["home", "work"]);
}

#[test]
fn a_number_matches_only_itself() {
    save(&[("Invoice 10234", "Paid."), ("Invoice 10235", "Open.")]);
    assert_eq!(titles("10235"), ["Invoice 10235"]);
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
