//! Scores tools against a query with BM25. Each snapshot builds its index once, on first use.

use std::collections::{BTreeMap, HashMap};

use crate::tool::Definition;

/// How much a word counts in a name, a routing hint and a description.
const WEIGHTS: [f32; 3] = [4.0, 2.0, 1.0];
/// BM25's usual `k1`: how quickly repeats of a word stop adding to the score.
const SATURATION: f32 = 1.2;
/// BM25's usual `b`: how much a long text lowers the score.
const LENGTH_PENALTY: f32 = 0.75;
/// How much a word counts when a query word is only a prefix of it.
const PREFIX_WEIGHT: f32 = 0.4;
/// The minimum length of a query word that also matches as a prefix, in bytes.
const MIN_PREFIX_LENGTH: usize = 3;
/// The maximum number of indexed words that one query word matches.
const MAX_PREFIX_MATCHES: usize = 64;
/// The maximum number of words read from a query.
const MAX_QUERY_WORDS: usize = 64;
/// The maximum number of words read from each of a tool's fields.
const MAX_FIELD_WORDS: usize = 1024;
const STOP_WORDS: [&str; 14] =
    ["a", "an", "the", "of", "to", "in", "on", "for", "and", "or", "is", "it", "with", "my"];

pub(super) struct Index {
    /// For each word, the tools that contain it.
    words: BTreeMap<String, Vec<Posting>>,
    tool_count: usize,
}

/// One word's score in one tool.
struct Posting {
    /// The tool's position in the list that was indexed.
    tool: usize,
    score: f32,
}

impl Index {
    pub fn of<'a>(tools: impl Iterator<Item = &'a Definition>) -> Index {
        // In this first pass, a score is only the word's weighted count.
        let mut by_word = HashMap::<String, Vec<Posting>>::new();
        let mut lengths = Vec::new();
        for (position, tool) in tools.enumerate() {
            let fields =
                [&tool.name, tool.traits.routing_hint.as_deref().unwrap_or_default(), &tool.description];
            let mut length = 1.0;
            for (field, weight) in fields.into_iter().zip(WEIGHTS) {
                for word in words(field).take(MAX_FIELD_WORDS) {
                    let postings = by_word.entry(word).or_default();
                    match postings.last_mut() {
                        Some(last) if last.tool == position => last.score += weight,
                        _ => postings.push(Posting { tool: position, score: weight }),
                    }
                    length += weight;
                }
            }
            lengths.push(length);
        }
        let total = lengths.len() as f32;
        let mean_length = lengths.iter().sum::<f32>() / total;
        for postings in by_word.values_mut() {
            let rarity = (1.0 + (total - postings.len() as f32 + 0.5) / (postings.len() as f32 + 0.5)).ln();
            for posting in postings {
                let count = posting.score;
                let norm = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * lengths[posting.tool] / mean_length;
                posting.score = rarity * count * (SATURATION + 1.0) / (count + SATURATION * norm);
            }
        }
        Index { words: by_word.into_iter().collect(), tool_count: lengths.len() }
    }

    /// Each tool's score, in the order that they were indexed. It is zero if no word matches.
    pub fn scores(&self, query: &str) -> Vec<f32> {
        let mut scores = vec![0.0; self.tool_count];
        for word in words(query).take(MAX_QUERY_WORDS) {
            let matches = self.words.range(word.clone()..).take_while(|(other, _)| other.starts_with(&word));
            for (other, postings) in matches.take(MAX_PREFIX_MATCHES) {
                let weight = if *other == word {
                    1.0
                } else if word.len() >= MIN_PREFIX_LENGTH {
                    PREFIX_WEIGHT
                } else {
                    continue;
                };
                for posting in postings {
                    scores[posting.tool] += weight * posting.score;
                }
            }
        }
        scores
    }
}

/// The words of prose or of an identifier, in lower case and without common English endings.
fn words(text: &str) -> impl Iterator<Item = String> {
    let pieces =
        text.split(|c: char| !c.is_alphanumeric()).flat_map(split_joined_words).map(str::to_lowercase);
    pieces.filter(|word| !STOP_WORDS.contains(&word.as_str())).map(stem)
}

/// Splits `camelCase` into words. Chinese and Japanese, which use no spaces, are split into characters.
fn split_joined_words(mut rest: &str) -> impl Iterator<Item = &str> {
    let is_unspaced = |c: char| matches!(c, '\u{3040}'..='\u{9fff}');
    std::iter::from_fn(move || {
        let mut pairs = rest.chars().zip(rest.char_indices().skip(1));
        let end = pairs
            .find(|(a, (_, b))| (a.is_lowercase() && b.is_uppercase()) || is_unspaced(*a) || is_unspaced(*b));
        let word;
        (word, rest) = rest.split_at(end.map_or(rest.len(), |(_, (at, _))| at));
        (!word.is_empty()).then_some(word)
    })
}

fn stem(mut word: String) -> String {
    let endings = [("ies", "y"), ("ss", "ss"), ("ing", ""), ("ed", ""), ("es", ""), ("s", ""), ("e", "")];
    if let Some((ending, replacement)) =
        endings.iter().find(|(ending, _)| word.len() >= ending.len() + 3 && word.ends_with(ending))
    {
        word.replace_range(word.len() - ending.len().., replacement);
    }
    word
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn scores(query: &str) -> Vec<f32> {
        let tools = [("weather", "Gives a forecast."), ("mail", "Sends weather reports."), ("add", "Adds.")];
        Index::of(tools.map(|(name, about)| Definition::new(name, about, json!({}))).iter()).scores(query)
    }

    #[test]
    fn identifiers_are_split_and_stemmed() {
        assert_eq!(words("listCities of the_world").collect::<Vec<_>>(), ["list", "city", "world"]);
    }

    #[test]
    fn a_word_counts_more_in_a_name_than_in_a_description() {
        let scores = scores("weather");
        assert!(scores[0] > scores[1] && scores[1] > 0.0 && scores[2] == 0.0, "{scores:?}");
    }

    #[test]
    fn a_prefix_matches_from_three_letters_on() {
        assert!(scores("wea")[0] > 0.0 && scores("we")[0] == 0.0);
    }
}
