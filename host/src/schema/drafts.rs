//! The drafts of JSON Schema: which one a schema names, and whether it is valid in one.

use jsonschema::{Draft, ValidationError};
use serde_json::Value;

/// Validates `schema` against the meta-schema of `draft`.
pub(super) fn check(draft: Draft, schema: &Value) -> Result<(), ValidationError<'_>> {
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

/// Whether the error may be about a keyword that is written in an older draft's form.
pub(super) fn is_older_form(error: &ValidationError) -> bool {
    let keyword = error.instance_path().as_str().rsplit('/').next();
    matches!(keyword, Some("items" | "exclusiveMinimum" | "exclusiveMaximum" | "$recursiveAnchor"))
}
