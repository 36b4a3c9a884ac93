//! Helpers to write a schema in a dialect that lacks some keywords.

use serde_json::Value;

use super::keywords::Object;

/// Adds a line to a schema's description.
pub(super) fn describe(schema: &mut Object, line: &str) {
    let description = match schema.get("description").and_then(Value::as_str) {
        Some(earlier) if !earlier.is_empty() => format!("{earlier}\n{line}"),
        _ => line.to_owned(),
    };
    schema.insert("description".into(), description.into());
}

/// Writes each keyword that `is_kept`, and lists the others in the description for the model to read.
pub(super) fn write_keywords(schema: &mut Object, keywords: &Object, is_kept: impl Fn(&str, &Value) -> bool) {
    let mut moved = Vec::new();
    for (keyword, value) in keywords {
        if is_kept(keyword, value) {
            schema.insert(keyword.clone(), value.clone());
        } else {
            moved.push(
                value
                    .as_str()
                    .map_or_else(|| format!("{keyword}: {value}"), |text| format!("{keyword}: {text}")),
            );
        }
    }
    if !moved.is_empty() {
        describe(schema, &format!("({})", moved.join(", ")));
    }
}

/// Puts `line` at the start of a schema's description, which becomes its last keyword.
pub(super) fn prepend_description(schema: &mut Object, line: Option<&str>) {
    let existing = schema.shift_remove("description");
    for line in [line, existing.as_ref().and_then(Value::as_str)].into_iter().flatten() {
        describe(schema, line);
    }
}

/// Writes a `default` other than null: as a keyword if it `is_kept`, and otherwise in the description.
pub(super) fn write_default(schema: &mut Object, default: Option<&Value>, is_kept: impl Fn(&Value) -> bool) {
    if let Some(default) = default.filter(|default| !default.is_null()) {
        let keywords = Object::from_iter([("default".to_owned(), default.clone())]);
        write_keywords(schema, &keywords, |_, default| is_kept(default));
    }
}

/// Moves each pattern that `is_kept` rejects to the description. The schema then allows more.
pub(super) fn move_patterns(schema: &mut Object, is_kept: fn(&str) -> bool) {
    if let Some(pattern) = schema.get("pattern").and_then(Value::as_str).filter(|pattern| !is_kept(pattern)) {
        describe(schema, &format!("(pattern: {pattern})"));
        schema.shift_remove("pattern");
    }
    let Some(Value::Object(named)) = schema.get_mut("patternProperties") else { return };
    let moved = Vec::from_iter(named.keys().filter(|pattern| !is_kept(pattern)).cloned());
    named.retain(|pattern, _| is_kept(pattern));
    if !moved.is_empty() {
        // These would now refuse the properties that the patterns allowed.
        schema.shift_remove("additionalProperties");
        schema.shift_remove("unevaluatedProperties");
        describe(schema, &format!("(names may match: {})", moved.join(" or ")));
    }
}

/// Whether a plain pattern compiles in Python, and in JavaScript with and without the `u` flag. Providers
/// and clients check with those.
pub(super) fn is_portable_pattern(pattern: &str) -> bool {
    let is_shared_group =
        |rest: &str| [":", "=", "!", "<=", "<!"].iter().any(|start| rest.starts_with(start));
    !["\\p", "\\P"].iter().any(|mark| pattern.contains(mark))
        && pattern.replace("\\\\", "").replace("\\(", "").split("(?").skip(1).all(is_shared_group)
        && pattern.chars().all(|c| c.len_utf16() == 1)
        && jsonschema_regex::is_valid_ecma_regex(pattern)
}

/// Whether a pattern uses only syntax that every provider's engine supports: no look-around, flags,
/// named groups, back-references, word boundaries, Unicode classes or repeat counts above 100.
pub(super) fn is_simple_pattern(pattern: &str) -> bool {
    let mut escapes = pattern.split("\\\\").flat_map(|run| run.split('\\').skip(1));
    let is_long = |repeat: &str| {
        repeat.split(['}', ',']).take(2).any(|count| count.parse::<u64>().is_ok_and(|count| count > 100))
    };
    escapes.all(|rest| rest.starts_with(|c: char| c.is_ascii_punctuation() || "dDwWsSnrt".contains(c)))
        && pattern.split("(?").skip(1).all(|rest| rest.starts_with(':'))
        && !pattern.split('{').skip(1).any(is_long)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_keyword_that_is_not_kept_moves_to_the_description() {
        let mut schema = Object::new();
        describe(&mut schema, "A code.");
        let keywords = json!({"format": "uri", "minLength": 1, "maxLength": 9});
        write_keywords(&mut schema, keywords.as_object().unwrap(), |keyword, _| keyword == "minLength");
        let expected = json!({"description": "A code.\n(format: uri, maxLength: 9)", "minLength": 1});
        assert_eq!(Value::from(schema), expected);
    }

    #[test]
    fn only_portable_syntax_makes_a_simple_pattern() {
        for pattern in [r"^\d{4}-(?:a|b)$", r"\\b"] {
            assert!(is_simple_pattern(pattern), "{pattern}");
        }
        for pattern in ["(?!a)", r"(a)\1", r"\bx", r"\p{L}", "a{1,101}"] {
            assert!(!is_simple_pattern(pattern), "{pattern}");
        }
    }
}
