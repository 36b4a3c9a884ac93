//! Ordering lines by the number that starts each, written as people and spreadsheets write it.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::Deserialize;
use toolcrib_sdk::Result;

const MINUS: [char; 3] = ['-', '−', '–'];
/// What may come before a number's digits: a sign, a currency or a spreadsheet's quote.
const PREFIXES: [char; 11] = ['-', '−', '–', '+', '(', '"', '$', '€', '£', '¥', '₹'];
/// The characters other than a comma and a point that can stand between thousands.
const GROUP_MARKS: [char; 5] = ['\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub enum DecimalMark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

/// A number's power of ten and its significant digits. Unlike a float, it keeps every digit.
type Size = (i64, String);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Negative(Reverse<Size>),
    Zero,
    Positive(Size),
    NoNumber,
}

/// Sorts by number. Without `mark`, the lines that have only one reading decide for the others.
///
/// # Errors
/// Fails if the order depends on whether a comma is the decimal mark, and nothing settles that.
pub fn sort(lines: &mut Vec<&str>, mark: Option<DecimalMark>) -> Result<()> {
    let sorted = |mark, other| {
        let mut sorted = lines.clone();
        sorted.sort_by_cached_key(|line| {
            key(line, mark).or_else(|| key(line, other)).unwrap_or_else(|| first_field(line))
        });
        sorted
    };
    let fits = |mark| lines.iter().all(|line| key(line, mark).is_some());
    let has_comma = lines.iter().any(|line| numeral(line, ',').1.contains(','));
    let is_csv = |line: &&str| line.contains(',') && key(line, '.').is_none() && key(line, ',').is_none();
    let is_doubtful = |line: &&&str| matches!((key(line, '.'), key(line, ',')), (Some(a), Some(b)) if a != b);
    *lines = match mark {
        Some(DecimalMark::Point) => sorted('.', '.'),
        Some(DecimalMark::Comma) => sorted(',', ','),
        None if !has_comma && (fits('.') || !fits(',')) => sorted('.', '.'),
        None if lines.iter().any(is_csv) => {
            lines.sort_by_cached_key(|line| first_field(line));
            return Ok(());
        }
        None => match (fits('.'), fits(','), sorted('.', ','), sorted(',', '.')) {
            (false, true, _, with_comma) => with_comma,
            (a, b, with_point, with_comma) if a != b || with_point == with_comma => with_point,
            _ => {
                let line = lines.iter().find(is_doubtful).unwrap_or(&"");
                return Err(format!(
                    "the number in {line:?} is ambiguous: set `decimal_mark` to \".\" or \",\""
                )
                .into());
            }
        },
    };
    Ok(())
}

/// The key of a line whose commas separate fields, or whose points separate the parts of a version.
fn first_field(line: &str) -> Key {
    let field = line.split(',').next().unwrap_or_default();
    let end = field.match_indices('.').nth(1).map_or(field.len(), |(at, _)| at);
    key(&field[..end], '.').unwrap_or(Key::NoNumber)
}

/// Splits a line into what precedes its number, the digits with their marks, and the rest.
fn numeral(line: &str, mark: char) -> (&str, &str, &str) {
    let text = line.trim_start_matches(|c: char| c.is_whitespace() || PREFIXES.contains(&c));
    let digits_at = |at: usize| text[at..].bytes().take_while(u8::is_ascii_digit).count();
    let continues = |&(at, c): &(usize, char)| match c {
        '.' | ',' => digits_at(at + 1) > 0,
        // A plain space separates thousands where commas are decimal marks, and columns elsewhere.
        _ if GROUP_MARKS.contains(&c) || c == ' ' && mark == ',' => {
            digits_at(at + c.len_utf8()) == 3 && !text[..at].contains(mark)
        }
        _ => c.is_ascii_digit(),
    };
    let end = text.char_indices().find(|item| !continues(item)).map_or(text.len(), |(at, _)| at);
    (&line[..line.len() - text.len()], &text[..end], &text[end..])
}

/// Returns `None` if the line's number cannot have `mark` as its decimal mark.
fn key(line: &str, mark: char) -> Option<Key> {
    let (prefix, number, rest) = numeral(line, mark);
    if number.is_empty() {
        return Some(Key::NoNumber);
    }
    let (whole, fraction) = number.split_once(mark).unwrap_or((number, ""));
    let groups: Vec<&str> = whole.split(|c: char| !c.is_ascii_digit()).collect();
    let is_well_grouped = match &groups[..] {
        // India groups by two digits, except at the end.
        [first, middle @ .., last] => {
            let is_even = |size| first.len() <= size && middle.iter().all(|group| group.len() == size);
            !first.is_empty() && !first.starts_with('0') && last.len() == 3 && (is_even(3) || is_even(2))
        }
        _ => true,
    };
    if !is_well_grouped || fraction.contains(|c: char| !c.is_ascii_digit()) {
        return None;
    }
    let digits = groups.concat() + fraction;
    let digits = digits.trim_start_matches('0');
    let size = (
        digits.len() as i64 - fraction.len() as i64 + exponent(rest),
        digits.trim_end_matches('0').to_owned(),
    );
    // Accountants put a negative amount in parentheses. A list's "(1) First" has more after them.
    let in_parentheses = prefix.contains('(')
        && rest.split('\t').next().is_some_and(|cell| cell.trim_end_matches([' ', '"']) == ")");
    // In "- 5 apples", the hyphen is a bullet.
    let has_minus = prefix.contains(MINUS) && !prefix.trim_start().starts_with("- ");
    Some(match () {
        _ if digits.is_empty() => Key::Zero,
        _ if has_minus || in_parentheses => Key::Negative(Reverse(size)),
        _ => Key::Positive(size),
    })
}

/// Reads an exponent such as `e-3` at the start of `text`.
fn exponent(text: &str) -> i64 {
    let Some(text) = text.strip_prefix(['e', 'E']) else { return 0 };
    let after = text.trim_start_matches(['+', '-']).trim_start_matches(|c: char| c.is_ascii_digit());
    text[..text.len() - after.len()].parse::<i32>().map_or(0, i64::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted_backwards(ascending: &str, mark: Option<DecimalMark>) -> Result<String> {
        let mut lines: Vec<_> = ascending.rsplit('|').collect();
        sort(&mut lines, mark).map(|()| lines.join("|"))
    }

    #[test]
    fn numbers_are_read_as_people_write_them() {
        for ascending in [
            "999.5|1,200|1,234.50|12,34,567|total",
            "9,75|10,05|10,50|1.200|1 234,5|2\u{a0}000|1,5E+04",
            "−12|(5.00)|-$4|–3|0|1e-400|.5|$2|\"€3\"|999|1'000|1e400",
            "-123456789012345678902|-123456789012345678901|123456789012345678901|123456789012345678902",
            "1.234|2|3 404|5.678|- 6 apples|(7) Last",
            "5,100,200|12,7,3|13,a",
            "1.2.3|1.5|2.0.1",
            "1,100|2,200",
            "12|999.000|1.234.567",
        ] {
            assert_eq!(sorted_backwards(ascending, None).unwrap(), ascending);
        }
    }

    #[test]
    fn an_order_that_depends_on_the_decimal_mark_needs_it() {
        let error = sorted_backwards("999|1,234", None).unwrap_err();
        assert!(error.message().starts_with("the number in \"1,234\" is ambiguous"), "{error:?}");
        assert_eq!(sorted_backwards("999|1,234", Some(DecimalMark::Point)).unwrap(), "999|1,234");
        assert_eq!(sorted_backwards("999|1,234", Some(DecimalMark::Comma)).unwrap(), "1,234|999");
    }
}
