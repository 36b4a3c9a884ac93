//! Ranking notes by how well they match a query.

use crate::note::Note;

/// The weight of a match in a note's title or tags. A match in its text has a weight of 1.
const HEADING_WEIGHT: f64 = 3.0;

/// A note's searchable content, in lower case.
struct Searchable {
    /// The title and the tags.
    heading: String,
    text: String,
}

impl Searchable {
    fn new(note: &Note) -> Searchable {
        let heading = format!("{} {}", note.title, note.tags.join(" "));
        Searchable { heading: heading.to_lowercase(), text: note.text.to_lowercase() }
    }

    fn weight_of(&self, term: &str) -> f64 {
        if mentions(&self.heading, term) {
            HEADING_WEIGHT
        } else if mentions(&self.text, term) {
            1.0
        } else {
            0.0
        }
    }
}

/// Returns the notes that share a word with `query`, best match first. A word that few notes contain
/// scores higher than a common one. Notes with equal scores keep their order.
pub fn best_first(notes: Vec<Note>, query: &str) -> Vec<Note> {
    let contents: Vec<Searchable> = notes.iter().map(Searchable::new).collect();
    let mut scores = vec![0.0; notes.len()];
    for term in words(&query.to_lowercase()) {
        let weights: Vec<f64> = contents.iter().map(|content| content.weight_of(term)).collect();
        let notes_with_term = weights.iter().filter(|&&weight| weight > 0.0).count().max(1);
        let rarity = (notes.len() as f64 / notes_with_term as f64).ln_1p();
        for (score, weight) in scores.iter_mut().zip(weights) {
            *score += weight * rarity;
        }
    }
    let mut scored: Vec<(f64, Note)> =
        scores.into_iter().zip(notes).filter(|(score, _)| *score > 0.0).collect();
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    scored.into_iter().map(|(_, note)| note).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// Returns whether `text` contains `term`, or the same word with another ending.
fn mentions(text: &str, term: &str) -> bool {
    // Thai, Chinese and Japanese put no spaces between words, so their terms are matched as substrings.
    let is_unspaced = term.contains(|c| matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{9fff}'));
    if is_unspaced { text.contains(term) } else { words(text).any(|word| have_same_stem(word, term)) }
}

/// Returns whether two words differ only in a short ending, as "allergy" and "allergies" do. This is
/// a heuristic, because a real stemmer would work for only one language.
fn have_same_stem(a: &str, b: &str) -> bool {
    let prefix_length = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let ending_lengths = || [a, b].map(|word| word.chars().count() - prefix_length);
    // A longer common prefix allows longer endings.
    match prefix_length {
        // Numbers have no endings: invoice 10234 is not invoice 10235.
        _ if [a, b].iter().all(|word| word.ends_with(|c: char| c.is_ascii_digit())) => a == b,
        0..3 => a == b,
        3 => matches!(ending_lengths(), [0, 0 | 1] | [1, 0]),
        _ => matches!(ending_lengths(), [0..=1, 0..=3] | [0..=3, 0..=1]),
    }
}
