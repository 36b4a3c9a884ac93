//! The validator for a schema, in the first draft that it fits.

use std::collections::BTreeSet;

use jsonschema::{Draft, PatternOptions, ValidationError, Validator};
use serde_json::Value;

use super::{MAX_BACKTRACKING, explain, resolve};

/// Tries `first` before the others. The error completes "its schema ...".
pub(super) fn build(
    schema: &Value,
    first: Draft,
    references: &BTreeSet<&str>,
    pattern_size: usize,
) -> Result<Validator, String> {
    let build = |draft: Draft| {
        // The validator checks only what the draft's own keywords hold, and a `$ref` may lead elsewhere.
        for reference in references {
            if let Some(target) = resolve(schema, reference).filter(|target| !target.is_boolean()) {
                check(draft, target).map_err(|error| (reference.trim_start_matches('#'), error))?;
            }
        }
        let patterns = PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKING);
        let patterns = patterns.size_limit(pattern_size).dfa_size_limit(pattern_size);
        // `format` is an annotation in current drafts, and tools in the wild invent their own.
        let options = jsonschema::options().with_draft(draft).offline().should_validate_formats(false);
        options.with_pattern_options(patterns).build(schema).map_err(|error| ("", error))
    };
    // Generators often name no draft or the wrong one, so the others get their turn.
    build(first).or_else(|(below, error)| {
        [Draft::Draft202012, Draft::Draft7, Draft::Draft4]
            .into_iter()
            .filter(|draft| *draft != first)
            // An older draft would pass over a newer keyword, and with it the mistake.
            .filter(|draft| *draft == Draft::Draft202012 || is_older_spelling(&error))
            .find_map(|draft| build(draft).ok())
            .ok_or_else(|| explain::invalid_schema(below, &error, pattern_size))
    })
}

fn check(draft: Draft, schema: &Value) -> Result<(), ValidationError<'_>> {
    match draft {
        Draft::Draft4 => jsonschema::draft4::meta::validate(schema),
        Draft::Draft6 => jsonschema::draft6::meta::validate(schema),
        Draft::Draft7 => jsonschema::draft7::meta::validate(schema),
        Draft::Draft201909 => jsonschema::draft201909::meta::validate(schema),
        _ => jsonschema::draft202012::meta::validate(schema),
    }
}

/// The draft that `$schema` names, or else the latest.
pub(crate) fn draft_of(schema: &Value) -> Draft {
    let uri = schema["$schema"].as_str().unwrap_or_default();
    let drafts = [
        ("draft-04", Draft::Draft4),
        ("draft-06", Draft::Draft6),
        ("draft-07", Draft::Draft7),
        ("2019-09", Draft::Draft201909),
        ("2020-12", Draft::Draft202012),
    ];
    drafts.into_iter().find(|(name, _)| uri.contains(name)).map_or(Draft::Draft202012, |(_, draft)| draft)
}

/// Whether the error may come from a keyword as an older draft wrote it.
fn is_older_spelling(error: &ValidationError) -> bool {
    let keyword = error.instance_path().as_str().rsplit('/').next();
    matches!(keyword, Some("items" | "exclusiveMinimum" | "exclusiveMaximum" | "$recursiveAnchor"))
}
