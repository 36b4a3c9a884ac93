//! Parses the configuration file. Values are checked during parsing, so that each error has a line number.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor, value::MapAccessDeserializer};
use serde_json::{Map, Value};

use crate::sandbox::HostGrant;
use crate::tool::units;
use crate::tool::{Problem, Traits, text};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct File {
    pub dir: Option<PathBuf>,
    pub data_dir: Option<PathBuf>,
    pub cache_dir: Option<PathBuf>,
    #[serde(deserialize_with = "size")]
    pub cache_size: Option<usize>,
    pub precompiled_only: bool,
    #[serde(deserialize_with = "time")]
    pub compile_timeout: Option<Duration>,
    #[serde(deserialize_with = "memory")]
    pub compile_memory: Option<usize>,
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<String>,
    pub journal: bool,
    pub journal_keep: Option<std::num::NonZeroUsize>,
    pub limits: Limits,
    pub budget: Budget,
    pub plugins: BTreeMap<String, Plugin>,
    pub mcp: BTreeMap<String, Server>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { timeout = \"30s\" }")]
pub(crate) struct Limits {
    #[serde(deserialize_with = "fuel")]
    pub fuel: Option<u64>,
    #[serde(deserialize_with = "time")]
    pub timeout: Option<Duration>,
    #[serde(deserialize_with = "memory")]
    pub memory: Option<usize>,
    #[serde(deserialize_with = "size")]
    pub arguments: Option<usize>,
    #[serde(deserialize_with = "size")]
    pub output: Option<usize>,
    #[serde(deserialize_with = "size")]
    pub state: Option<usize>,
    #[serde(deserialize_with = "size")]
    pub session_state: Option<usize>,
    #[serde(deserialize_with = "time")]
    pub session_expiry: Option<Duration>,
    #[serde(deserialize_with = "time")]
    pub wait: Option<Duration>,
    pub concurrency: Option<usize>,
    pub queue: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { memory = \"2GiB\" }")]
pub(crate) struct Budget {
    #[serde(deserialize_with = "size")]
    pub memory: Option<usize>,
    pub descriptors: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Plugin {
    pub dirs: Vec<Dir>,
    pub hosts: Vec<Host>,
    pub allow_private: bool,
    pub env: BTreeMap<String, String>,
    pub secrets: Vec<Secret>,
    pub sha256: Option<String>,
    pub prefix: String,
    pub only: Option<Vec<String>>,
    pub limits: Limits,
    pub tools: BTreeMap<String, Tool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Server {
    #[serde(deserialize_with = "command")]
    pub command: Option<Vec<String>>,
    pub env: BTreeMap<String, Text>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, Text>,
    #[serde(deserialize_with = "time")]
    pub timeout: Option<Duration>,
    pub prefix: String,
    pub only: Option<Vec<String>>,
    pub tools: BTreeMap<String, Tool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { host = \"notes\", guest = \"/notes\" }")]
pub(crate) struct Dir {
    pub host: PathBuf,
    pub guest: String,
    #[serde(default)]
    pub write: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with from_env or from_file, host, and header or query")]
pub(crate) struct Secret {
    pub from_env: Option<String>,
    pub from_file: Option<PathBuf>,
    pub host: Host,
    pub header: Option<String>,
    pub query: Option<String>,
    #[serde(default)]
    pub prefix: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Tool {
    pub description: Option<String>,
    #[serde(deserialize_with = "traits")]
    pub traits: Map<String, Value>,
    pub arguments: Map<String, Value>,
}

/// A variable's or a header's value. It may come from elsewhere, so that a token stays out of the file.
#[cfg_attr(not(feature = "mcp"), expect(dead_code))]
pub(crate) enum Text {
    Given(String),
    FromEnv { name: String, prefix: String },
    FromFile { path: PathBuf, prefix: String },
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Text, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a string, or a table such as { from_env = \"NAME\" }")]
        struct Table {
            from_env: Option<String>,
            from_file: Option<PathBuf>,
            #[serde(default)]
            prefix: String,
        }

        let value = Value::deserialize(deserializer)?;
        if let Value::String(text) = value {
            return Ok(Text::Given(text));
        }
        match Table::deserialize(value).map_err(de::Error::custom)? {
            Table { from_env: Some(name), from_file: None, prefix } => Ok(Text::FromEnv { name, prefix }),
            Table { from_env: None, from_file: Some(path), prefix } => Ok(Text::FromFile { path, prefix }),
            _ => Err(de::Error::custom("a value needs exactly one of `from_env` and `from_file`")),
        }
    }
}

/// MCP clients' own settings have the program as a string in `command`, and the rest in `args`.
const COMMAND_FORM: &str =
    r#"`command` is one list of the program and its arguments, such as ["npx", "-y", "a-server"]"#;

fn command<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(_) => {
            Err(de::Error::custom(format_args!("found a string, but {COMMAND_FORM}, with no `args`")))
        }
        other => Deserialize::deserialize(other).map_err(de::Error::custom),
    }
}

pub(crate) struct Host(pub HostGrant);

// An untagged enum would be shorter, but its error would not say which key of the table is wrong.
impl<'de> Deserialize<'de> for Host {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Host, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Table {
            host: String,
            methods: Option<Vec<String>>,
            paths: Option<Vec<String>>,
        }

        struct StringOrTable;

        impl<'de> Visitor<'de> for StringOrTable {
            type Value = Host;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a host, or a table with host, methods and paths")
            }

            fn visit_str<E: de::Error>(self, host: &str) -> Result<Host, E> {
                host.parse().map(Host).map_err(with_help)
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Host, A::Error> {
                let Table { host, methods, paths } = Table::deserialize(MapAccessDeserializer::new(table))?;
                let mut grant: HostGrant = host.parse().map_err(with_help)?;
                if let Some(methods) = methods {
                    grant = grant.methods(methods).map_err(with_help)?;
                }
                if let Some(paths) = paths {
                    grant = grant.paths(paths).map_err(with_help)?;
                }
                Ok(Host(grant))
            }
        }

        deserializer.deserialize_any(StringOrTable)
    }
}

/// serde's errors are only text, so the help goes into the message.
fn with_help<E: de::Error>(problem: Problem) -> E {
    match problem.help() {
        Some(help) => E::custom(format_args!("{}; {help}", problem.message())),
        None => E::custom(problem.message()),
    }
}

/// Defines deserializers for amounts, each of which may be written as a string or a number.
macro_rules! amounts {
    ($($name:ident: $type:ty = $parse:path;)*) => {$(
        fn $name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<$type>, D::Error> {
            let text = match Value::deserialize(deserializer)? {
                Value::String(text) => text,
                Value::Number(number) => number.to_string().trim_end_matches(".0").to_owned(),
                other => {
                    return Err(de::Error::custom(format_args!("found {}, but expected an amount", text::type_of(&other))));
                }
            };
            $parse(&text).map(Some).map_err(|error| {
                de::Error::custom(error.to_string().replace(text.trim(), &text::without_secrets(text.trim())))
            })
        }
    )*};
}

amounts! {
    fuel: u64 = units::parse_fuel;
    time: Duration = units::parse_time;
    memory: usize = units::parse_memory;
    size: usize = units::parse_size;
}

fn traits<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map<String, Value>, D::Error> {
    let traits = Map::deserialize(deserializer)?;
    Traits::try_from(Value::from(traits.clone())).map(|_| traits).map_err(de::Error::custom)
}

/// The problem's message starts with a line number. It never quotes the line, which may contain a
/// password. For the same reason it does not keep the parser's error, which does quote it.
pub(crate) fn parse(toml: &str) -> Result<File, Problem> {
    // The parser accepts CRLF, but would keep it inside a multi-line string.
    let toml = &toml.replace("\r\n", "\n");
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
        Some(table) => format!("it belongs in a `{table}` table"),
        None => format!("did you mean {}?", text::quoted(text::nearest(key, valid.iter().copied(), 1))),
    };
    let problem = Problem::config(format_args!("unknown key `{}`; {advice}", text::without_secrets(key)));
    Some(problem.with_help(format!("the keys here are {}", valid.join(", "))))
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
    fn a_multi_line_string_is_the_same_with_either_kind_of_line_end() {
        let toml = "[plugins.p.tools.t]\ndescription = \"\"\"\none\ntwo\"\"\"\n";
        for toml in [toml.to_owned(), toml.replace('\n', "\r\n")] {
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
