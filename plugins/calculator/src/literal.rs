//! Reads a number as people write it: 1234.5, 1,234.50, 1.234,50, 1 234,50 or 1'234.50.

use num_bigint::BigInt;

use crate::number::{MAX_DIGITS, Number, Outcome, power_of_ten};

/// The characters other than a comma and a point that can stand between thousands.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// The length of the number that starts `text`. Among a function's arguments, a comma or a plain space ends it.
pub fn length(text: &str, is_in_call: bool) -> usize {
    let is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
    let continues = |&(at, c): &(usize, char)| match c {
        '+' | '-' => !is_hexadecimal && text[..at].ends_with(['e', 'E']),
        ',' | ' ' if is_in_call => false,
        _ if c == ',' || GROUP_MARKS.contains(&c) => {
            text[at + c.len_utf8()..].starts_with(|c: char| c.is_ascii_digit())
        }
        _ => c.is_ascii_alphanumeric() || matches!(c, '.' | '_'),
    };
    text.char_indices().find(|item| !continues(item)).map_or(text.len(), |(at, _)| at)
}

/// Returns the value of `literal`.
///
/// # Errors
/// Fails if it is not a number, has too many digits, or has two readings, as 1,234 does.
pub fn value(literal: &str) -> Outcome {
    let not_a_number = || format!("`{literal}` is not a number");
    let text = literal.replace('_', "").to_lowercase();
    let too_long = || format!("`{literal:.20}` is too large or too long: the limit is {MAX_DIGITS} digits");
    if text.matches(|c: char| c.is_ascii_alphanumeric()).count() > MAX_DIGITS {
        return Err(too_long());
    }
    for (prefix, radix) in [("0x", 16), ("0b", 2)] {
        if let Some(digits) = text.strip_prefix(prefix) {
            return Number::exact(
                BigInt::parse_bytes(digits.as_bytes(), radix).ok_or_else(not_a_number)?.into(),
            );
        }
    }
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let exponent: i64 = exponent.parse().map_err(|_| not_a_number())?;
    if exponent.unsigned_abs() > MAX_DIGITS as u64 {
        return Err(too_long());
    }
    let (digits, places) = match (read(mantissa, '.'), read(mantissa, ',')) {
        (Some(_), Some(_)) if mantissa.contains(',') => {
            let (grouped, decimal) = (literal.replace(',', ""), literal.replace(',', "."));
            return Err(format!("`{literal}` is ambiguous: write {grouped} or {decimal}"));
        }
        (with_point, with_comma) => with_point.or(with_comma).ok_or_else(not_a_number)?,
    };
    Number::exact(power_of_ten(exponent as i32 - places as i32) * digits)
}

/// Checks the numbers of one expression against each other.
///
/// # Errors
/// Fails if one has a decimal comma, and so casts doubt on another such as 1.234.
pub fn check_together(literals: &[&str]) -> Result<(), String> {
    let find = |fits_point: bool| {
        let fits = |text: &str| read(text, ',').is_some() && read(text, '.').is_some() == fits_point;
        literals.iter().find(|text| text.contains(['.', ',']) && fits(text))
    };
    match (find(false), find(true)) {
        (Some(comma), Some(doubtful)) => Err(format!(
            "`{doubtful}` is ambiguous beside `{comma}`: write numbers with a decimal point and no separators"
        )),
        _ => Ok(()),
    }
}

/// Returns all the digits as one integer, and how many of them follow `decimal_mark`.
fn read(text: &str, decimal_mark: char) -> Option<(BigInt, usize)> {
    let (whole, fraction) = text.split_once(decimal_mark).unwrap_or((text, ""));
    let groups: Vec<&str> = whole.split(|c| c == '.' || c == ',' || GROUP_MARKS.contains(&c)).collect();
    if let [first, middle @ .., last] = &groups[..] {
        // India groups by two digits, except at the end.
        let is_even =
            [2, 3].iter().any(|&size| first.len() <= size && middle.iter().all(|group| group.len() == size));
        if first.is_empty() || first.starts_with('0') || !is_even || last.len() != 3 {
            return None;
        }
    }
    Some(((groups.concat() + fraction).parse().ok()?, fraction.len()))
}
