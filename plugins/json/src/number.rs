//! Numbers that keep their spelling, and are compared by their exact value.
//!
//! serde_json's feature `arbitrary_precision` would keep the digits too, but Cargo would turn it on for
//! every plugin in the workspace, and it breaks untagged enums and flattened fields.

use std::cmp::Ordering;

use serde_json::Value;

/// JavaScript reads every integer up to this one exactly.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// A number, as its JSON text.
#[derive(Clone, Copy, Debug)]
pub struct Number<'a>(&'a str);

/// A number's exact value: `sign` × 0.`digits` × 10^`exponent`. Each value has only one such form.
#[derive(Debug, PartialEq, Eq)]
pub struct Decimal {
    sign: i8,
    exponent: i64,
    digits: String,
}

impl<'a> Number<'a> {
    /// Takes text that has JSON's syntax for a number. Returns `None` if its exponent exceeds 32 bits.
    pub fn new(text: &'a str) -> Option<Number<'a>> {
        split_exponent(text).map(|_| Number(text))
    }

    pub fn text(self) -> &'a str {
        self.0
    }

    pub fn value(self) -> Decimal {
        let (mantissa, exponent) = split_exponent(self.0).unwrap_or_default();
        let unsigned = mantissa.trim_start_matches('-');
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let all_digits = [whole, fraction].concat();
        let significant = all_digits.trim_start_matches('0');
        if significant.is_empty() {
            return Decimal { sign: 0, exponent: 0, digits: String::new() };
        }
        Decimal {
            sign: if mantissa.starts_with('-') { -1 } else { 1 },
            exponent: i64::from(exponent) + significant.len() as i64 - fraction.len() as i64,
            digits: significant.trim_end_matches('0').to_owned(),
        }
    }

    /// The number for a result's data, which has 64-bit numbers. One that would be rounded is a string.
    pub fn to_data(self) -> Value {
        match self.0.parse::<serde_json::Number>() {
            Ok(parsed) if Number(&parsed.to_string()) == self => parsed.into(),
            _ => self.0.into(),
        }
    }

    /// Whether a client that gets the number as data sees it as it is written.
    pub fn survives_as_data(self) -> bool {
        self.0.parse::<serde_json::Number>().is_ok_and(|parsed| {
            let is_safe = parsed.as_i64().is_some_and(|integer| integer.unsigned_abs() <= MAX_SAFE_INTEGER);
            (is_safe || parsed.is_f64()) && parsed.to_string() == self.0
        })
    }
}

fn split_exponent(text: &str) -> Option<(&str, i32)> {
    match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => Some((mantissa, exponent.parse().ok()?)),
        None => Some((text, 0)),
    }
}

impl PartialEq for Number<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0 || self.value() == other.value()
    }
}

impl Decimal {
    /// The digits before the point, and whether that is the entire value. Returns `None` for a value that
    /// is negative or has more than `max_digits` before the point.
    pub fn whole_part(&self, max_digits: u8) -> Option<(f64, bool)> {
        if self.sign < 0 || self.exponent > max_digits.into() {
            return None;
        }
        let length = self.exponent.max(0) as usize;
        let padded = self.digits.bytes().chain(std::iter::repeat(b'0')).take(length);
        let whole = padded.fold(0.0, |whole, digit| whole * 10.0 + f64::from(digit - b'0'));
        Some((whole, self.digits.len() <= length))
    }

    pub fn is_negative(&self) -> bool {
        self.sign < 0
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_size = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        self.sign.cmp(&other.sign).then(if self.is_negative() { by_size.reverse() } else { by_size })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn spellings_of_one_value_are_equal() {
        for (a, b) in
            [("1", "1.0"), ("-0", "0e9"), ("1.10", "11E-1"), ("1e400", "0.010e+402"), ("100", "1e2")]
        {
            assert_eq!(Number(a), Number(b));
        }
    }

    #[test]
    fn values_are_ordered_by_every_digit() {
        let ascending = "-1e400 -10 -9.5 -1e-400 0 1e-400 0.1 0.10000000000000000001 9 10 \
                         123456789012345678901 123456789012345678902 1e400 2e400";
        let values: Vec<_> = ascending.split_whitespace().map(|text| Number(text).value()).collect();
        assert!(values.is_sorted_by(|a, b| a < b));
    }

    #[test]
    fn data_never_has_a_rounded_number() {
        for (text, data, survives) in [
            ("12", json!(12), true),
            ("0.1", json!(0.1), true),
            ("1.10", json!(1.1), false),
            ("-0", json!(-0.0), false),
            ("9007199254740993", json!(9007199254740993_u64), false),
            ("123456789012345678901", json!("123456789012345678901"), false),
            ("1e400", json!("1e400"), false),
            ("1e-400", json!("1e-400"), false),
        ] {
            assert_eq!((Number(text).to_data(), Number(text).survives_as_data()), (data, survives), "{text}");
        }
    }
}
