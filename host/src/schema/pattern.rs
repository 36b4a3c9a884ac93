//! Estimates what a regular expression costs to match, from its text alone.

use std::str::Chars;

/// The maximum number of steps that a pattern which [`backtracks`] may take on one string.
pub(super) const MAX_BACKTRACKING_STEPS: usize = 100_000;

/// The memory in which a pattern may cache the states of its search. Beyond it, the cache starts again.
pub(super) const MAX_CACHE_SIZE: usize = 128 << 10;

/// Whether a pattern has look-around or a back-reference. The others run in linear time.
pub(super) fn backtracks(pattern: &str) -> bool {
    ["(?=", "(?!", "(?<=", "(?<!", "(?>", "\\k"].iter().any(|mark| pattern.contains(mark))
        || pattern.split('\\').skip(1).any(|escaped| escaped.starts_with(|c| matches!(c, '1'..='9')))
}

/// The approximate number of characters and classes in a pattern once its counted repeats are expanded:
/// `a[bc]{3}` has a width of 4. At worst, matching tracks all of them at every byte.
pub(super) fn width(pattern: &str) -> usize {
    // The widths so far of the enclosing groups, of the current group, and of its last element.
    let (mut outer, mut total, mut last) = (Vec::new(), 0_usize, 0_usize);
    let mut rest = pattern.chars();
    while let Some(next) = rest.next() {
        last = match next {
            '{' => match take_repeat_count(&mut rest) {
                Some(times) => {
                    total -= last;
                    last.saturating_mul(times.max(1))
                }
                None => 1,
            },
            '(' => {
                outer.push(std::mem::take(&mut total));
                0
            }
            ')' => std::mem::replace(&mut total, outer.pop().unwrap_or(0)),
            '*' | '+' | '?' => continue,
            '\\' => rest.next().map_or(0, |_| 1),
            '[' => {
                skip_class(&mut rest);
                1
            }
            _ => 1,
        };
        total = total.saturating_add(last);
    }
    outer.into_iter().fold(total, usize::saturating_add)
}

/// The approximate bytes of a compiled pattern. A Unicode class becomes hundreds of states, and any
/// other class that reaches beyond ASCII becomes about ten.
pub(super) fn compiled_size(pattern: &str) -> usize {
    let has = |marks: &[&str]| marks.iter().any(|mark| pattern.contains(mark));
    let state_size = match () {
        () if has(&["\\p", "\\P"]) => 64 << 10,
        () if has(&[".", "[^", "\\s", "\\S", "\\D", "\\W", "\\u", "\\x"]) || !pattern.is_ascii() => 2 << 10,
        () => 256,
    };
    width(pattern).saturating_mul(state_size)
}

/// After a `{`, consumes the rest of a repeat such as `{2,5}` and returns its last count. Consumes
/// nothing if the brace starts no repeat.
fn take_repeat_count(rest: &mut Chars) -> Option<usize> {
    let (counts, after) = rest.as_str().split_once('}')?;
    let times = counts.trim_end_matches([',', ' ']).rsplit(',').next()?.trim().parse().ok()?;
    *rest = after.chars();
    Some(times)
}

/// After a `[`, consumes the rest of a character class.
fn skip_class(rest: &mut Chars) {
    while let Some(member) = rest.next() {
        match member {
            ']' => break,
            '\\' => _ = rest.next(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counted_repeats_multiply_the_width() {
        assert_eq!(["a[bc]{3}", "(ab){2,5}", "(a{2}){3,}", "a+b*"].map(width), [4, 10, 6, 2]);
    }

    #[test]
    fn escaped_brackets_and_stray_braces_are_plain_characters() {
        assert_eq!([r"[a\]b]", r"\(a", "a{x}"].map(width), [1, 2, 4]);
    }

    #[test]
    fn only_look_around_and_back_references_backtrack() {
        assert_eq!(["^(?!-)a", r"(a)\1", r"^(?:a+)+\d$"].map(backtracks), [true, true, false]);
    }
}
