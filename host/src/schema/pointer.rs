//! Builds JSON pointers, and formats them for a model.

use serde_json::Value;

use crate::tool::text;

/// Appends `key` to a JSON pointer. Returns the previous length, to truncate back to.
pub(super) fn push(pointer: &mut String, key: &str) -> usize {
    let length = pointer.len();
    pointer.push('/');
    pointer.push_str(&key.replace('~', "~0").replace('/', "~1"));
    length
}

/// Visits `value` and each part of it with its pointer, parents first, until `visit` fails.
pub(super) fn visit_parts<E>(
    value: &mut Value,
    pointer: &mut String,
    visit: &mut impl FnMut(&mut Value, &str) -> Result<(), E>,
) -> Result<(), E> {
    visit(value, pointer)?;
    let mut enter = |key: &str, part: &mut Value| {
        let length = push(pointer, key);
        visit_parts(part, pointer, visit).map(|()| pointer.truncate(length))
    };
    match value {
        Value::Array(items) => {
            items.iter_mut().enumerate().try_for_each(|(index, item)| enter(&index.to_string(), item))
        }
        Value::Object(fields) => fields.iter_mut().try_for_each(|(name, field)| enter(name, field)),
        _ => Ok(()),
    }
}

/// The key that one step of a JSON pointer stands for.
pub(super) fn unescape(step: &str) -> String {
    step.replace("~1", "/").replace("~0", "~")
}

/// A JSON pointer as a model would write it: `steps[2].name`.
pub(super) fn display(pointer: &str) -> String {
    if pointer.is_empty() {
        return "the top level".to_owned();
    }
    let steps = pointer.split('/').skip(1).map(|step| match step.parse::<usize>() {
        Ok(index) => format!("[{index}]"),
        Err(_) => format!(".{}", unescape(step)),
    });
    format!("`{}`", text::clip(steps.collect::<String>().trim_start_matches('.'), 200))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_is_displayed_with_its_original_keys() {
        let mut pointer = String::new();
        assert_eq!(display(&pointer), "the top level");
        for key in ["steps", "2", "a/b~1"] {
            push(&mut pointer, key);
        }
        assert_eq!(pointer, "/steps/2/a~1b~01");
        assert_eq!(display(&pointer), "`steps[2].a/b~1`");
    }
}
