//! Which notes answer a query.

use crate::Note;

/// A word in the title or a tag counts this many times one in the text.
const HEADING_WEIGHT: f64 = 3.0;

/// The notes that share a word with `query`. Rare words count most, and ties keep their order.
pub fn best_first(notes: Vec<Note>, query: &str) -> Vec<Note> {
    let fields = |note: &Note| {
        [format!("{} {}", note.title, note.tags.join(" ")).to_lowercase(), note.text.to_lowercase()]
    };
    let fields: Vec<[String; 2]> = notes.iter().map(fields).collect();
    let mut scores = vec![0.0; notes.len()];
    for term in words(&query.to_lowercase()) {
        let weight = |[heading, text]: &[String; 2]| match () {
            _ if mentions(heading, term) => HEADING_WEIGHT,
            _ if mentions(text, term) => 1.0,
            _ => 0.0,
        };
        let weights: Vec<f64> = fields.iter().map(weight).collect();
        let holders = weights.iter().filter(|&&weight| weight > 0.0).count().max(1);
        let rarity = (notes.len() as f64 / holders as f64).ln_1p();
        scores.iter_mut().zip(weights).for_each(|(score, weight)| *score += weight * rarity);
    }
    let mut scored: Vec<(f64, Note)> =
        scores.into_iter().zip(notes).filter(|(score, _)| *score > 0.0).collect();
    scored.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    scored.into_iter().map(|(_, note)| note).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn mentions(text: &str, term: &str) -> bool {
    // Thai, Chinese and Japanese put no spaces between words.
    let is_unspaced = term.contains(|c| matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3040}'..='\u{9fff}'));
    if is_unspaced { text.contains(term) } else { words(text).any(|word| are_alike(word, term)) }
}

/// Whether two words differ only in their endings. A stemmer would serve one language alone.
fn are_alike(a: &str, b: &str) -> bool {
    let shared = a.chars().zip(b.chars()).take_while(|(a, b)| a == b).count();
    let endings = || [a, b].map(|word| word.chars().count() - shared);
    match shared {
        0..3 => a == b,
        3 => matches!(endings(), [0, 0 | 1] | [1, 0]),
        _ => matches!(endings(), [0..=1, 0..=3] | [0..=3, 0..=1]),
    }
}
