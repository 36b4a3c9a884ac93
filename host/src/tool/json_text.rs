//! Parses JSON text from outside. serde_json alone fails on half of a surrogate pair, and silently rounds
//! a long number: one with more digits than a 64-bit integer or float keeps.
//!
//! Its feature `arbitrary_precision` would keep the digits, but also changes how every embedder's own
//! types are deserialized.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::Error as _;
use serde_json::Value;

/// The only key of an object that stands for a long number. Its value is the number's text.
const LONG_NUMBER: &str = "toolcrib/number";
/// The maximum number of those objects in one text. Each takes far more memory than a number does.
const MAX_LONG_NUMBERS: usize = 1000;
/// A 64-bit float keeps every decimal number of this many digits.
const SAFE_DIGITS: usize = 15;
/// Python writes these for floats that JSON cannot express.
const NOT_FINITE: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];

/// Parses JSON that may contain a call's arguments, such as a provider's reply.
///
/// Half of a surrogate pair, which JavaScript leaves when it cuts an emoji, becomes U+FFFD. A number that
/// would be rounded becomes `{"toolcrib/number": "DIGITS"}`. A call with such an argument gets the digits
/// where its schema takes a string, and is refused otherwise.
///
/// ```
/// use toolcrib::{json, text};
///
/// assert_eq!(text::parse_json(r#"["cut \ud83d", 0.1]"#)?, json!(["cut \u{fffd}", 0.1]));
/// assert_eq!(text::parse_json("25000000000000000001")?, json!({"toolcrib/number": "25000000000000000001"}));
/// # Ok::<(), serde_json::Error>(())
/// ```
///
/// # Errors
///
/// If `text` is not JSON, or has more than 1,000 numbers that would be rounded.
pub fn parse_json(text: &str) -> serde_json::Result<Value> {
    let mut count = 0;
    let mended = mend(text, |token| {
        (count <= MAX_LONG_NUMBERS && is_rounded(token)).then(|| {
            count += 1;
            format!(r#"{{"{LONG_NUMBER}":"{token}"}}"#)
        })
    });
    if count > MAX_LONG_NUMBERS {
        let cause = format!("more than {MAX_LONG_NUMBERS} numbers have too many digits to be passed exactly");
        return Err(serde_json::Error::custom(cause));
    }
    serde_json::from_str(&mended)
}

/// Parses what a tool wrote. The call has run, so nothing is refused: see [`mend_result`].
pub(crate) fn parse_result(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(&mend_result(text))
}

/// Replaces each half of a surrogate pair, and makes a string of each number that a `Value` cannot hold.
pub(crate) fn mend_result(text: &str) -> Cow<'_, str> {
    mend(text, |token| {
        (NOT_FINITE.contains(&token.as_bytes()) || is_rounded(token)).then(|| format!("\"{token}\""))
    })
}

/// Parses a schema. A long number in one is a bound, and must stay a number.
pub(crate) fn parse_schema(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(&mend(text, |_| None))
}

/// The number's text, if `value` stands for a long number.
pub(crate) fn long_number(value: &Value) -> Option<&str> {
    let (key, digits) = value.as_object().filter(|fields| fields.len() == 1)?.iter().next()?;
    digits.as_str().filter(|_| key == LONG_NUMBER)
}

/// `replace` receives each word or number outside the strings, and may return other text for it.
fn mend(text: &str, mut replace: impl FnMut(&str) -> Option<String>) -> Cow<'_, str> {
    let (bytes, mut mended, mut copied) = (text.as_bytes(), String::new(), 0);
    let mut substitute = |old: Range<usize>, new: &str| {
        mended.extend([&text[copied..old.start], new]);
        copied = old.end;
    };
    let is_in_token = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.');
    let mut at = 0;
    while let Some(byte) = bytes.get(at) {
        let start = at;
        at += 1;
        if *byte == b'"' {
            at = scan_string(bytes, at, |half| substitute(half, r"\ufffd"));
        } else if is_in_token(byte) {
            at += bytes[at..].iter().take_while(|byte| is_in_token(byte)).count();
            if let Some(new) = replace(&text[start..at]) {
                substitute(start..at, &new);
            }
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(mended + &text[copied..]) }
}

/// Returns the position after the string whose content starts at `at`. Reports each escape that is half
/// of a surrogate pair.
fn scan_string(bytes: &[u8], mut at: usize, mut on_half: impl FnMut(Range<usize>)) -> usize {
    const LENGTH: usize = r"\ud83d".len();
    let unit = |at: usize| {
        let digits = bytes.get(at..at + LENGTH)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += found;
        at += match unit(at) {
            _ if bytes[at] == b'"' => return at + 1,
            Some(0xd800..=0xdbff) if matches!(unit(at + LENGTH), Some(0xdc00..=0xdfff)) => 2 * LENGTH,
            Some(0xd800..=0xdfff) => {
                on_half(at..at + LENGTH);
                LENGTH
            }
            _ => 2,
        };
    }
    bytes.len()
}

/// Whether `token` is a number that would have another value once it is parsed and written again.
fn is_rounded(token: &str) -> bool {
    let is_short = token.len() <= SAFE_DIGITS && !token.contains(['e', 'E']);
    if is_short || !token.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let Ok(float) = token.parse::<f64>() else { return false };
    let digits = significant_digits(token);
    // C's `%.17g` writes the float 0.1 as 0.10000000000000001, and so says nothing that the float lacks.
    let is_float_in_full = || {
        (1..=17).contains(&digits.len())
            && token.contains('.')
            && digits == significant_digits(&format!("{float:.*e}", digits.len() - 1))
    };
    let is_integer = token.parse::<i64>().is_ok() || token.parse::<u64>().is_ok();
    !(is_integer
        || float.is_finite() && (digits == significant_digits(&format!("{float:e}")) || is_float_in_full()))
}

fn significant_digits(number: &str) -> String {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_half_of_a_pair_is_replaced() {
        let text = r#"{"\udE00": "\ud83d\ud83d\ude00 \\ud83d \ud83d\n \ud83d"}"#;
        assert_eq!(parse_json(text).unwrap(), json!({"\u{fffd}": "\u{fffd}😀 \\ud83d \u{fffd}\n \u{fffd}"}));
        for cut in [r#""\ud83"#, r#""\"#, r#""\é"#, r#""\u00é"#] {
            assert!(parse_json(cut).is_err(), "{cut}");
        }
    }

    #[test]
    fn a_number_is_long_only_if_its_value_would_change() {
        let exact = "18446744073709551615 -9223372036854775808 25000000000000000000 0.30000000000000004 \
                     0.10000000000000001 1.5000000000000000000000 1e300 5e-324 0e0 -0.0000000000000000";
        let long = "25000000000000000001 -9223372036854775809 18446744073709551616 12345678901234567.89 \
                    3.14159265358979323846 9007199254740993.0 1e400 1e-400";
        for number in exact.split_whitespace() {
            assert!(parse_json(number).unwrap().is_number(), "{number}");
        }
        for number in long.split_whitespace() {
            assert_eq!(long_number(&parse_json(number).unwrap()), Some(number));
            assert_eq!(parse_result(&format!("[{number}, \"{number}\"]")).unwrap(), json!([number, number]));
        }
    }

    #[test]
    fn only_a_result_may_have_a_number_that_is_not_finite() {
        assert_eq!(parse_result("[NaN, -Infinity, true]").unwrap(), json!(["NaN", "-Infinity", true]));
        assert!(parse_json("[NaN]").is_err());
    }

    #[test]
    fn long_numbers_are_limited() {
        let list = |count| format!("[{}0]", "25000000000000000001,".repeat(count));
        assert!(
            parse_json(&list(MAX_LONG_NUMBERS)).is_ok() && parse_json(&list(MAX_LONG_NUMBERS + 1)).is_err()
        );
    }
}
