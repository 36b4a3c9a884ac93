//! Parses the configuration, and rewords the parser's errors for the person who wrote it.

use serde::Deserialize;
use serde_json::Value;

use super::file::{COMMAND_FORM, File};
use crate::tool::{Problem, text};

const USER_ID_FORM: &str =
    r#"an id with a dot or another symbol needs quotes, as in [users."ada@example.com"]"#;

/// The problem's message starts with a line number. It never quotes the line, which may contain a
/// password. For the same reason it does not keep the parser's error, which does quote it.
pub(crate) fn parse(toml: &str) -> Result<File, Problem> {
    let toml = &text::with_lf(toml);
    let document = toml::Deserializer::parse(toml).map_err(|error| {
        let (number, line) = line_of(&error, toml);
        let problem = Problem::config(format_args!("line {number}: {}", error.message().trim_end()));
        match syntax_help(line) {
            Some(help) => problem.with_help(help),
            None => problem,
        }
    })?;
    File::deserialize(document).map_err(|error| {
        let (number, _) = line_of(&error, toml);
        reword(error.message().trim_end()).with_prefix(format_args!("line {number}:"))
    })
}

/// Like [`parse`], for settings from code. The problem's message starts with the key's path.
pub(super) fn from_json(settings: &Value) -> Result<File, Problem> {
    if !settings.is_object() {
        return Err(Problem::config(format_args!(
            "the settings must be an object, not {}",
            text::type_of(settings)
        )));
    }
    serde_path_to_error::deserialize(settings).map_err(|error| {
        reword(&error.inner().to_string()).with_prefix(format_args!("the setting `{}`:", error.path()))
    })
}

fn reword(message: &str) -> Problem {
    unknown_key(message).or_else(|| misplaced_value(message)).unwrap_or_else(|| Problem::config(message))
}

/// The number and the text of the line that `error` is about.
fn line_of<'a>(error: &toml::de::Error, toml: &'a str) -> (usize, &'a str) {
    let start = error.span().map_or(0, |span| toml.floor_char_boundary(span.start));
    let index = toml[..start].matches('\n').count();
    (index + 1, toml.lines().nth(index).unwrap_or_default())
}

/// Looks for the usual reasons that a line which looks right is not valid TOML.
fn syntax_help(line: &str) -> Option<&'static str> {
    let is_invisible = |c: char| (c.is_whitespace() && !c.is_ascii()) || matches!(c, '\u{200b}' | '\u{feff}');
    if line.contains('\r') {
        Some("the line has a carriage return with no line feed; save the file with LF or CRLF line ends")
    } else if line.contains(['“', '”', '‘', '’']) {
        Some("the line has curly quotes; use straight ones")
    } else if line.contains(is_invisible) {
        Some("the line has a no-break or invisible space; type it again")
    } else if line.trim_start().starts_with("[users.") && !line.contains('"') {
        Some(USER_ID_FORM)
    } else if line.contains('\\') && line.contains('"') {
        Some("put a path with backslashes in 'single quotes'")
    } else {
        None
    }
}

/// Rewords serde's message about an unknown key, to suggest the nearest valid one. serde and toml
/// give the valid keys only inside that message.
fn unknown_key(message: &str) -> Option<Problem> {
    let (key, expected) = message.strip_prefix("unknown field `")?.rsplit_once("`, expected")?;
    let valid: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
    let takes_key = |table: &str| {
        let error = File::deserialize(serde_json::json!({table: {key: null}})).err();
        error.is_none_or(|error| !error.to_string().starts_with("unknown field"))
    };
    let advice = match ["limits", "budget"].into_iter().find(|table| takes_key(table)) {
        _ if valid.contains(&"command") && matches!(key, "args" | "arguments") => COMMAND_FORM.to_owned(),
        _ if valid.contains(&"except") && matches!(key, "plugins" | "capabilities" | "traits" | "patterns") => {
            r#"`tools` takes those too, as in ["notes_*", "plugin:web", "capability:text", "trait:destructive"]"#.to_owned()
        }
        _ if key == "approval" => {
            r#"write `tools.NAME = { approval = true }`, or list "plugin:ID" in the `tools` of [approval]"#.to_owned()
        }
        _ if key == "rate" => "it belongs in the `limits` table of a role or a user".to_owned(),
        Some(table) if !valid.contains(&"rate") => format!("it belongs in a `{table}` table"),
        _ => format!("did you mean {}?", text::quoted(text::nearest(key, valid.iter().copied(), 1))),
    };
    let problem = Problem::config(format_args!("unknown key `{}`; {advice}", text::without_secrets(key)));
    let of_user = if valid.contains(&"claims") { format!("; {USER_ID_FORM}") } else { String::new() };
    Some(problem.with_help(format!("the keys here are {}{of_user}", valid.join(", "))))
}

/// Rewords serde's message about a value of the wrong type. That message quotes the value, which may be
/// a token, as in `headers = "Authorization: ..."`, or a PIN that lacks its quotes.
fn misplaced_value(message: &str) -> Option<Problem> {
    let rest = message.strip_prefix("invalid type: ").or_else(|| message.strip_prefix("invalid value: "))?;
    let (found, expected) = rest.rsplit_once(", expected ")?;
    let found = match found.split([' ', '`']).next()? {
        "string" => "a string",
        "integer" if message.starts_with("invalid value") => "a number that is out of range",
        "integer" | "floating" => "a number",
        _ => return None,
    };
    let expected = if expected == "usize" { "a whole number, without quotes" } else { expected };
    Some(Problem::config(format_args!("found {found}, but expected {expected}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_multi_line_string_is_the_same_with_any_kind_of_line_end() {
        let toml = "[plugins.p.tools.t]\ndescription = \"\"\"\none\ntwo\"\"\"\n";
        for toml in ["\n", "\r\n", "\r\r\n", "\r\r\r\n"].map(|end| toml.replace('\n', end)) {
            assert_eq!(
                parse(&toml).unwrap().plugins["p"].tools["t"].description.as_deref(),
                Some("one\ntwo")
            );
        }
    }

    #[test]
    fn a_carriage_return_alone_is_named_as_the_cause() {
        for toml in ["journal = true\rdir = 'a'\r", "# comment\rjournal = true\r"] {
            let problem = parse(toml).err().unwrap();
            assert!(problem.message().starts_with("line 1: "), "{problem}");
            assert!(problem.help().unwrap().contains("carriage return"), "{problem:#}");
        }
    }
}
