//! Validation errors in words that a model can act on. They name paths and expectations but never
//! repeat a value, which may be large, hidden from the model, or a secret.

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};

use super::references;
use super::repair::Edit;
use crate::tool::text;

/// Most errors in one message.
const MAX_LISTED: usize = 20;

/// `dropped` holds, for each placeholder that repair took out, what was wrong with it.
pub(super) fn errors(errors: &[ValidationError], dropped: &[(String, String)]) -> String {
    let mut lines: Vec<String> = errors.iter().take(MAX_LISTED).map(|error| line(error, dropped)).collect();
    lines.dedup();
    if errors.len() > MAX_LISTED {
        lines.push(format!("and {} more", errors.len() - MAX_LISTED));
    }
    lines.join("; ")
}

pub(super) fn dropped(errors: &[ValidationError], edits: &[Edit]) -> Vec<(String, String)> {
    let paths = edits.iter().filter(|(_, value)| value.is_none()).map(|(path, _)| path).take(MAX_LISTED);
    let error_at = |path: &String| errors.iter().find(|error| error.instance_path().as_str() == path);
    paths.filter_map(|path| Some((path.clone(), line(error_at(path)?, &[])))).collect()
}

fn line(error: &ValidationError, dropped: &[(String, String)]) -> String {
    let mut path = error.instance_path().as_str().to_owned();
    let got = text::type_of(error.instance());
    let expectation = match error.kind() {
        Kind::Required { property } => {
            references::push(&mut path, property.as_str().unwrap_or_default());
            match dropped.iter().find(|(at, _)| *at == path) {
                Some((_, line)) => return line.clone(),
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
            format!("matching its pattern takes more than {} steps", super::MAX_BACKTRACKING)
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            let branches = context
                .iter()
                .take(8)
                .map(|branch| format!("({})", errors(&branch[..branch.len().min(3)], dropped)));
            format!("fits none of its alternatives: {}", branches.collect::<Vec<_>>().join(" or "))
        }
        _ => error.masked().to_string(),
    };
    format!("{}: {}", place(&path), text::clip(&expectation, 600))
}

/// A JSON pointer as a model would write it: `steps[2].name`.
pub(super) fn place(pointer: &str) -> String {
    if pointer.is_empty() {
        return "the top level".to_owned();
    }
    let steps = pointer.split('/').skip(1).map(|step| match step.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) => format!(".{}", step.replace("~1", "/").replace("~0", "~")),
    });
    format!("`{}`", text::clip(steps.collect::<String>().trim_start_matches('.'), 200))
}

/// `below` is the pointer to the subschema that was checked.
pub(super) fn invalid_schema(below: &str, error: &ValidationError, max_pattern_size: usize) -> String {
    let at = text::one_line(&format!("{below}{}", error.instance_path()), 200);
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
