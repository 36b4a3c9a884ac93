//! Finding and replacing with regular expressions. It shows tools that can fail.

use std::collections::BTreeMap;

use regex::{Captures, Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::Serialize;
use toolcrib_sdk::{Result, tool};

use crate::layout::Subject;

#[derive(Debug, Serialize, JsonSchema)]
struct Found {
    /// The total number of matches, including those that `limit` leaves out.
    count: usize,
    matches: Vec<Match>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Match {
    text: String,
    /// The line on which the match starts, counted from 1.
    line: usize,
    /// The text of each capture group, keyed by the group's name, or by its number if it has no name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    groups: BTreeMap<String, String>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Replaced {
    text: String,
    replacements: usize,
}

/// Finds and counts the matches of a regular expression in a text, with their lines and groups.
///
/// # Arguments
/// * `text` - The text to search.
/// * `pattern` - A regular expression without look-around or backreferences. ^ and $ match on each line.
/// * `ignore_case` - Match capital and small letters alike.
/// * `limit` - The maximum number of matches to list.
#[tool(read_only, idempotent, capabilities = ["text"], output_schema = Found)]
fn regex_find(
    text: &str,
    pattern: &str,
    #[default] ignore_case: bool,
    #[default(100)] limit: u32,
) -> Result<Found> {
    let regex = compile(pattern, ignore_case)?;
    let text = &*Subject::new(text, &[pattern]).text;
    // Matches come in order, so line breaks are counted only from the previous match.
    let mut line = 1;
    let mut previous_start = 0;
    let describe = |captures: Captures| {
        let whole = captures.get_match();
        line += text[previous_start..whole.start()].matches('\n').count();
        previous_start = whole.start();
        let groups = regex.capture_names().enumerate().skip(1).filter_map(|(index, name)| {
            Some((name.map_or(index.to_string(), str::to_owned), captures.get(index)?.as_str().to_owned()))
        });
        Match { text: whole.as_str().to_owned(), line, groups: groups.collect() }
    };
    let matches = regex.captures_iter(text).take(limit as usize).map(describe).collect();
    Ok(Found { count: regex.find_iter(text).count(), matches })
}

/// Replaces every match of a regular expression in a text.
///
/// # Arguments
/// * `text` - The text to change.
/// * `pattern` - A regular expression without look-around or backreferences. ^ and $ match on each line.
/// * `replacement` - The new text. $1 or ${name} stands for a group, and $$ for a dollar sign.
/// * `ignore_case` - Match capital and small letters alike.
#[tool(read_only, idempotent, capabilities = ["text"], output_schema = Replaced)]
fn regex_replace(
    text: &str,
    pattern: &str,
    replacement: &str,
    #[default] ignore_case: bool,
) -> Result<Replaced> {
    let regex = compile(pattern, ignore_case)?;
    let replacement = normalise_replacement(replacement, &regex)?;
    let subject = Subject::new(text, &[pattern, &replacement]);
    let changed = regex.replace_all(&subject.text, replacement);
    Ok(Replaced { text: subject.restore(&changed), replacements: regex.find_iter(&subject.text).count() })
}

fn compile(pattern: &str, ignore_case: bool) -> Result<Regex> {
    Ok(RegexBuilder::new(pattern).case_insensitive(ignore_case).multi_line(true).crlf(true).build()?)
}

/// Rewrites each group reference in `replacement` with braces, as `${1}`, and rejects unknown groups.
/// Otherwise the regex crate would read `$1st` as a group named `1st`, and would silently replace an
/// unknown group with nothing.
fn normalise_replacement(replacement: &str, regex: &Regex) -> Result<String> {
    let mut braced = String::new();
    let mut rest = replacement;
    while let Some((before, after)) = rest.split_once('$') {
        braced += before;
        let split_while =
            |accepts: fn(char) -> bool| after.split_at(after.find(|c| !accepts(c)).unwrap_or(after.len()));
        let (group, remainder) = match after.chars().next() {
            Some('$') => ("", &after[1..]),
            Some('{') => after[1..].split_once('}').unwrap_or(("", after)),
            Some('0'..='9') => split_while(|c| c.is_ascii_digit()),
            _ => split_while(|c| c.is_ascii_alphanumeric() || c == '_'),
        };
        rest = remainder;
        if group.is_empty() {
            // This `$` refers to no group, so it is a literal dollar sign.
            braced += "$$";
        } else if group.parse().is_ok_and(|index: usize| index < regex.captures_len())
            || regex.capture_names().any(|name| name == Some(group))
        {
            braced += &format!("${{{group}}}");
        } else {
            return Err(format!("the pattern has no group `{group}`; write $$ for a dollar sign").into());
        }
    }
    Ok(braced + rest)
}

#[cfg(test)]
mod tests {
    use toolcrib_sdk::json;

    use super::*;

    #[test]
    fn matches_come_with_lines_and_groups() {
        let found = regex_find("x\r\nÉté=1\r\nb=\r\nc=3", r"^(?<key>\w+)=(\d)?$", false, 2).unwrap();
        let matches = json!([
            { "text": "Été=1", "line": 2, "groups": { "key": "Été", "2": "1" } },
            { "text": "b=", "line": 3, "groups": { "key": "b" } },
        ]);
        assert_eq!(json!(found), json!({ "count": 3, "matches": matches }));
    }

    #[test]
    fn a_group_number_ends_at_its_last_digit() {
        let replaced = regex_replace("1A 2a", r"(\d)(?<unit>a)", "$1st ${unit}$unit $$5 $", true).unwrap();
        assert_eq!((&*replaced.text, replaced.replacements), ("1st AA $5 $ 2st aa $5 $", 2));
    }

    #[test]
    fn windows_text_matches_as_plain_text_does_and_keeps_its_form() {
        let replace = |pattern, new| regex_replace("\u{feff}a,\r\nb\r\n", pattern, new, false).unwrap().text;
        assert_eq!(replace(r"^a,\n", "x\ny\n"), "\u{feff}x\r\ny\r\nb\r\n");
        assert_eq!(replace(r"[^\n]+", "<$0>"), "\u{feff}<a,>\r\n<b>\r\n");
        assert_eq!(replace(r"\r\n", "\n"), "\u{feff}a,\nb\n");
        assert_eq!(replace(r"\x{FEFF}", ""), "a,\r\nb\r\n");
    }

    #[test]
    fn an_unknown_group_is_an_error() {
        let error = regex_replace("a", "a", "$5", false).unwrap_err();
        assert_eq!(error.message(), "the pattern has no group `5`; write $$ for a dollar sign");
    }

    #[test]
    fn an_unsupported_pattern_says_what_is_wrong() {
        assert!(regex_find("a", "a(?=b)", false, 1).unwrap_err().message().contains("look-around"));
    }
}
