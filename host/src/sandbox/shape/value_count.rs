//! Estimates how many values some JSON text contains, before any memory is spent on parsing it.

/// An array or an object counts as this many values, because even one item makes it allocate for four.
pub(super) const CONTAINER_VALUES: usize = 4;

/// Whether the texts together contain more than `limit` values.
pub(super) fn exceeds<'a>(texts: impl Iterator<Item = &'a str> + Clone, limit: usize) -> bool {
    // No byte counts for more than a container, so short texts need not be scanned.
    texts.clone().map(str::len).sum::<usize>() > limit / CONTAINER_VALUES
        && texts.map(count).sum::<usize>() > limit
}

fn count(json: &str) -> usize {
    let (mut values, mut in_string, mut is_escaped) = (1, false, false);
    for byte in json.bytes() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            b',' if !in_string => values += 1,
            b'[' | b'{' if !in_string => values += CONTAINER_VALUES,
            _ => {}
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn punctuation_inside_a_string_is_not_counted() {
        assert_eq!(count(r#""[,{\",\\""#), 1);
        assert_eq!(count(r#"["\\", 1, {}]"#), 3 + 2 * CONTAINER_VALUES);
    }

    #[test]
    fn the_limit_applies_to_all_texts_together() {
        let texts = ["[1,2]", "3"].into_iter();
        assert!(!exceeds(texts.clone(), 3 + CONTAINER_VALUES));
        assert!(exceeds(texts, 2 + CONTAINER_VALUES));
    }
}
