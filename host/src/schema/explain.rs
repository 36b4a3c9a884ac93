//! Validation errors in words that a model can act on. They give the path and what was expected, but
//! never repeat a value, which may be large, hidden from the model, or a secret.

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};

use super::pattern::MAX_BACKTRACKING_STEPS;
use super::pointer;
use super::repair::Edit;
use crate::tool::{Error, ErrorKind, text};

/// The maximum number of errors in one message.
const MAX_LISTED: usize = 20;

/// A property that repair removed because it was null or empty. If it turns out to be required, the
/// model is told what was wrong with its value, and not that it is missing.
pub(super) struct Dropped {
    path: String,
    message: String,
}

/// An `invalid-arguments` error.
pub(crate) fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::InvalidArguments,
        format_args!("invalid arguments: {}", text::printable(&cause.to_string())),
    )
}

/// One message for all of `errors`.
pub(super) fn errors(errors: &[ValidationError], dropped: &[Dropped]) -> String {
    let mut lines: Vec<String> = errors.iter().take(MAX_LISTED).map(|error| line(error, dropped)).collect();
    lines.dedup();
    if errors.len() > MAX_LISTED {
        lines.push(format!("and {} more", errors.len() - MAX_LISTED));
    }
    lines.join("; ")
}

/// The properties that `edits` remove, each with its error.
pub(super) fn dropped(errors: &[ValidationError], edits: &[Edit]) -> Vec<Dropped> {
    let paths = edits.iter().filter(|(_, value)| value.is_none()).map(|(path, _)| path).take(MAX_LISTED);
    let error_at = |path: &String| errors.iter().find(|error| error.instance_path().as_str() == path);
    paths
        .filter_map(|path| Some(Dropped { path: path.clone(), message: line(error_at(path)?, &[]) }))
        .collect()
}

fn line(error: &ValidationError, dropped: &[Dropped]) -> String {
    let mut path = error.instance_path().as_str().to_owned();
    let got = text::type_of(error.instance());
    let expectation = match error.kind() {
        Kind::Required { property } => {
            pointer::push(&mut path, property.as_str().unwrap_or_default());
            match dropped.iter().find(|dropped| dropped.path == path) {
                Some(dropped) => return dropped.message.clone(),
                None => "is required".to_owned(),
            }
        }
        Kind::Type { kind: TypeKind::Single(wanted) } => format!("expected {wanted}, got {got}"),
        Kind::Type { kind: TypeKind::Multiple(wanted) } => {
            format!(
                "expected {}, got {got}",
                wanted.iter().map(|one| one.to_string()).collect::<Vec<_>>().join(" or ")
            )
        }
        Kind::Enum { options } => format!("expected one of {options}"),
        Kind::Constant { expected_value } => format!("expected {expected_value}"),
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            format!("takes no property named {}", text::quoted(unexpected.iter().take(MAX_LISTED)))
        }
        Kind::BacktrackLimitExceeded { .. } => {
            format!("matching its pattern takes more than {MAX_BACKTRACKING_STEPS} steps")
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            let branches = context
                .iter()
                .take(8)
                .map(|branch| format!("({})", errors(&branch[..branch.len().min(3)], dropped)));
            format!("matches none of its alternatives: {}", branches.collect::<Vec<_>>().join(" or "))
        }
        _ => error.masked().to_string(),
    };
    format!("{}: {}", pointer::display(&path), text::clip(&expectation, 600))
}

/// Why a schema is invalid, as a phrase to follow "its schema". `subschema` is the pointer to the part
/// that was checked.
pub(super) fn invalid_schema(subschema: &str, error: &ValidationError, max_pattern_size: usize) -> String {
    let at = text::one_line(&format!("{subschema}{}", error.instance_path()), 200);
    let cause = text::one_line(&error.to_string(), 300);
    match error.kind() {
        Kind::Format { format } if format == "regex" => {
            format!(
                "has a pattern at `{at}` that is invalid or compiles to more than {}",
                text::size(max_pattern_size)
            )
        }
        _ => format!("is invalid at `{at}`: {cause}"),
    }
}
