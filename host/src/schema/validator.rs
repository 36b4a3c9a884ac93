//! Builds the validator for a schema, under the first draft in which the schema is valid.

use std::collections::BTreeSet;

use jsonschema::{Draft, PatternOptions, Validator};
use serde_json::Value;

use super::pattern::{MAX_BACKTRACKING_STEPS, MAX_CACHE_SIZE};
use super::references::resolve;
use super::{drafts, explain};

/// Tries the draft `first` before the others. The error is a phrase to follow "its schema".
pub(super) fn build(
    schema: &Value,
    first: Draft,
    references: &BTreeSet<&str>,
    pattern_size: usize,
) -> Result<Validator, String> {
    let build = |draft: Draft| {
        // `jsonschema` checks only the subschemas under the draft's own keywords, and a `$ref` may point
        // elsewhere.
        for reference in references {
            if let Some(target) = resolve(schema, reference).filter(|target| !target.is_boolean()) {
                drafts::check(draft, target).map_err(|error| (reference.trim_start_matches('#'), error))?;
            }
        }
        let patterns = PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKING_STEPS);
        let patterns = patterns.size_limit(pattern_size).dfa_size_limit(pattern_size.min(MAX_CACHE_SIZE));
        // `format` is an annotation in current drafts, and tools in the wild invent their own.
        let options = jsonschema::options().with_draft(draft).offline().should_validate_formats(false);
        options.with_pattern_options(patterns).build(schema).map_err(|error| ("", error))
    };
    // Schema generators often name no draft or the wrong one, so try the others too.
    build(first).or_else(|(subschema, error)| {
        [Draft::Draft202012, Draft::Draft7, Draft::Draft4]
            .into_iter()
            .filter(|draft| *draft != first)
            // An older draft would ignore a newer keyword, and so hide a mistake in it.
            .filter(|draft| *draft == Draft::Draft202012 || drafts::is_older_form(&error))
            .find_map(|draft| build(draft).ok())
            .ok_or_else(|| explain::invalid_schema(subschema, &error, pattern_size))
    })
}
