//! Ranking tools for a task, with BM25 over an index that each snapshot builds once.

use std::collections::{BTreeMap, HashMap};

use super::{AnyTool, Registry};

/// How much a word counts in a name, a routing hint and a description.
const WEIGHTS: [f32; 3] = [4.0, 2.0, 1.0];
/// BM25's usual constants: how soon repeats stop counting, and how much length counts against.
const SATURATION: f32 = 1.2;
const LENGTH_PENALTY: f32 = 0.75;
/// What a word counts when the query has only its start.
const PREFIX_WEIGHT: f32 = 0.4;
/// Most words read from a query, and from one of a tool's fields.
const MAX_QUERY_WORDS: usize = 64;
const MAX_FIELD_WORDS: usize = 1024;
const STOP_WORDS: [&str; 14] =
    ["a", "an", "the", "of", "to", "in", "on", "for", "and", "or", "is", "it", "with", "my"];

pub(super) struct Index {
    /// For each word, the tools that have it and its score in each.
    words: BTreeMap<String, Vec<(usize, f32)>>,
}

impl Registry {
    /// Up to `limit` tools for a task, the best first, by their names, descriptions and routing
    /// hints. A tool that shares no word with `query` is left out.
    pub fn search(&self, query: &str, limit: usize) -> Vec<AnyTool> {
        let snapshot = self.snapshot();
        let index = snapshot.index.get_or_init(|| Index::of(snapshot.tools.values()));
        let mut scores = vec![0.0_f32; snapshot.tools.len()];
        for word in words(query).take(MAX_QUERY_WORDS) {
            let longer = index.words.range(word.clone()..).take_while(|(other, _)| other.starts_with(&word));
            for (other, tools) in longer.take(64).filter(|(other, _)| word.len() >= 3 || **other == word) {
                let weight = if *other == word { 1.0 } else { PREFIX_WEIGHT };
                tools.iter().for_each(|(tool, score)| scores[*tool] += weight * score);
            }
        }
        if let Some(named) = snapshot.tools.get_index_of(query.trim()) {
            scores[named] = f32::INFINITY;
        }
        let mut found: Vec<_> =
            scores.into_iter().zip(snapshot.tools.values()).filter(|(score, _)| *score > 0.0).collect();
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found
            .into_iter()
            .map(|(_, tool)| tool)
            .filter(|tool| self.allows(tool))
            .take(limit)
            .cloned()
            .collect()
    }
}

impl Index {
    fn of<'a>(tools: impl Iterator<Item = &'a AnyTool>) -> Index {
        let (mut counts, mut lengths) = (HashMap::<String, Vec<(usize, f32)>>::new(), Vec::new());
        for (number, tool) in tools.map(AnyTool::definition).enumerate() {
            let fields =
                [&tool.name, tool.traits.routing_hint.as_deref().unwrap_or_default(), &tool.description];
            let mut length = 1.0;
            for (field, weight) in fields.into_iter().zip(WEIGHTS) {
                for word in words(field).take(MAX_FIELD_WORDS) {
                    match counts.entry(word).or_default() {
                        tools if tools.last().is_some_and(|last| last.0 == number) => {
                            tools.last_mut().into_iter().for_each(|last| last.1 += weight)
                        }
                        tools => tools.push((number, weight)),
                    }
                    length += weight;
                }
            }
            lengths.push(length);
        }
        let (total, mean) = (lengths.len() as f32, lengths.iter().sum::<f32>() / lengths.len() as f32);
        for tools in counts.values_mut() {
            let rarity = (1.0 + (total - tools.len() as f32 + 0.5) / (tools.len() as f32 + 0.5)).ln();
            for (tool, count) in tools {
                let norm = 1.0 - LENGTH_PENALTY + LENGTH_PENALTY * lengths[*tool] / mean;
                *count = rarity * *count * (SATURATION + 1.0) / (*count + SATURATION * norm);
            }
        }
        Index { words: counts.into_iter().collect() }
    }
}

/// The words of prose or of an identifier, in lower case and without common English endings.
fn words(text: &str) -> impl Iterator<Item = String> {
    let pieces = text.split(|c: char| !c.is_alphanumeric()).flat_map(split_humps).map(str::to_lowercase);
    pieces.filter(|word| !STOP_WORDS.contains(&word.as_str())).map(stem)
}

/// Splits `camelCase`, and scripts that write no spaces into single characters.
fn split_humps(mut rest: &str) -> impl Iterator<Item = &str> {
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
    if let Some((ending, instead)) =
        endings.iter().find(|(ending, _)| word.len() >= ending.len() + 3 && word.ends_with(ending))
    {
        word.replace_range(word.len() - ending.len().., instead);
    }
    word
}
