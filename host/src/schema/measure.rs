//! The size and depth of a JSON value.

use serde_json::Value;

use crate::tool::json_text::long_number;

/// The maximum nesting depth of a value. Parsing, validating and dropping one all recurse.
const MAX_VALUE_DEPTH: usize = 128;

/// The size of a value, from one pass over it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Measure {
    /// A lower bound on its length as JSON text.
    pub bytes: usize,
    /// The number of values in it, itself included.
    pub nodes: usize,
    /// The approximate length of the longest JSON pointer into it.
    pub longest_path: usize,
    /// Whether it contains a float with no fraction, such as `7.0`.
    pub has_whole_float: bool,
    /// Whether it contains a [`long_number`].
    pub has_long_number: bool,
}

impl Measure {
    /// Measures `value`. Fails if it is nested too deeply.
    pub fn of(value: &Value) -> Result<Measure, String> {
        let mut measure = Measure::default();
        measure.add(value, 1, 0).ok_or_else(|| format!("nested more than {MAX_VALUE_DEPTH} levels deep"))?;
        Ok(measure)
    }

    /// Returns `None` if the maximum depth is exceeded.
    fn add(&mut self, value: &Value, depth: usize, path_length: usize) -> Option<()> {
        self.longest_path = self.longest_path.max(path_length);
        self.nodes += 1;
        self.bytes += 1;
        match value {
            Value::Array(_) | Value::Object(_) if depth > MAX_VALUE_DEPTH => return None,
            Value::Array(items) => {
                items.iter().try_for_each(|item| self.add(item, depth + 1, path_length + 2))?
            }
            Value::Object(fields) => {
                self.has_long_number |= long_number(value).is_some();
                fields.iter().try_for_each(|(key, field)| {
                    self.bytes += key.len() + 3;
                    self.add(field, depth + 1, path_length + 1 + key.len())
                })?
            }
            Value::String(text) => self.bytes += text.len() + 1,
            Value::Number(_) => self.has_whole_float |= whole_float(value).is_some(),
            Value::Null | Value::Bool(_) => self.bytes += 3,
        }
        Some(())
    }
}

/// The number in `value`, if it is a float with no fraction.
pub(super) fn whole_float(value: &Value) -> Option<f64> {
    value.as_f64().filter(|number| value.is_f64() && number.fract() == 0.0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_size_never_exceeds_the_length_as_json() {
        for value in [json!(null), json!("é\n"), json!([1000, true]), json!({"key": {"a": []}})] {
            assert!(Measure::of(&value).unwrap().bytes <= value.to_string().len(), "{value}");
        }
    }

    #[test]
    fn a_whole_float_is_found_at_any_depth() {
        assert!(Measure::of(&json!({"a": [7.0]})).unwrap().has_whole_float);
        assert!(!Measure::of(&json!({"a": [7, 7.5]})).unwrap().has_whole_float);
    }
}
