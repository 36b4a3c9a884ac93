//! The file's syntax. Values are checked as they are read, so that each error has its line.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor, value::MapAccessDeserializer};
use serde_json::{Map, Value};

use super::units;
use crate::sandbox::HostGrant;
use crate::tool::{Problem, ProblemKind, Traits, text};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    pub dir: Option<PathBuf>,
    pub data_dir: Option<PathBuf>,
    pub cache_dir: Option<PathBuf>,
    #[serde(deserialize_with = "size")]
    pub cache_size: Option<usize>,
    pub precompiled_only: bool,
    pub ca_file: Option<PathBuf>,
    pub proxy: Option<String>,
    pub journal: bool,
    pub journal_keep: Option<std::num::NonZeroUsize>,
    pub limits: Limits,
    pub plugins: BTreeMap<String, Plugin>,
    pub mcp: BTreeMap<String, Server>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Limits {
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
    pub concurrency: Option<usize>,
    pub queue: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Plugin {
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
pub(super) struct Server {
    pub command: Option<Vec<String>>,
    pub env: BTreeMap<String, String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    #[serde(deserialize_with = "time")]
    pub timeout: Option<Duration>,
    pub prefix: String,
    pub only: Option<Vec<String>>,
    pub tools: BTreeMap<String, Tool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { host = \"notes\", guest = \"/notes\" }")]
pub(super) struct Dir {
    pub host: PathBuf,
    pub guest: String,
    #[serde(default)]
    pub write: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with from_env or from_file, host, and header or query")]
pub(super) struct Secret {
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
pub(super) struct Tool {
    pub description: Option<String>,
    #[serde(deserialize_with = "traits")]
    pub traits: Map<String, Value>,
    pub arguments: Map<String, Value>,
}

pub(super) struct Host(pub HostGrant);

// An untagged enum would do, but it hides which key of the table is wrong.
impl<'de> Deserialize<'de> for Host {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Host, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Table {
            host: String,
            methods: Option<Vec<String>>,
            paths: Option<Vec<String>>,
        }

        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Host;

            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("a host, or a table with host, methods and paths")
            }

            fn visit_str<E: de::Error>(self, host: &str) -> Result<Host, E> {
                host.parse().map(Host).map_err(with_help)
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Host, A::Error> {
                let Table { host, methods, paths } = Table::deserialize(MapAccessDeserializer::new(table))?;
                let grant =
                    host.parse().and_then(|grant| methods.into_iter().try_fold(grant, HostGrant::methods));
                grant
                    .and_then(|grant| paths.into_iter().try_fold(grant, HostGrant::paths))
                    .map(Host)
                    .map_err(with_help)
            }
        }

        deserializer.deserialize_any(Either)
    }
}

fn with_help<E: de::Error>(problem: Problem) -> E {
    E::custom([Some(problem.message()), problem.help()].into_iter().flatten().collect::<Vec<_>>().join("; "))
}

macro_rules! amounts {
    ($($name:ident: $type:ty = $parse:path;)*) => {$(
        fn $name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<$type>, D::Error> {
            let text = match Value::deserialize(deserializer)? {
                Value::String(text) => text,
                Value::Number(number) => number.to_string().trim_end_matches(".0").to_owned(),
                other => other.to_string(),
            };
            $parse(&text).map(Some).map_err(de::Error::custom)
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

/// The problem starts with the line. It never quotes the line, which may hold a password.
pub(super) fn parse(toml: &str) -> Result<File, Problem> {
    toml::from_str(toml).map_err(|error| {
        let start = error.span().map_or(0, |span| toml.floor_char_boundary(span.start));
        let number = toml[..start].matches('\n').count() + 1;
        let line = toml.split('\n').nth(number - 1).unwrap_or_default();
        let problem = |cause: &dyn fmt::Display| {
            Problem::new(ProblemKind::Config, format_args!("line {number}: {cause}"))
        };
        if let Some((key, known)) =
            error.message().strip_prefix("unknown field `").and_then(|rest| rest.split_once('`'))
        {
            let known: Vec<_> = known.split('`').skip(1).step_by(2).collect();
            let nearest = text::quoted(text::nearest(key, known.iter().copied(), 1));
            return problem(&format_args!("unknown key `{key}`; did you mean {nearest}?"))
                .with_help(format!("the keys here are {}", known.join(", ")));
        }
        let problem = problem(&error.message().trim_end());
        match line {
            _ if line.contains(['“', '”', '‘', '’']) => {
                problem.with_help("the line has curly quotes; use straight ones")
            }
            _ if line.contains(|c: char| c.is_whitespace() && !c.is_ascii())
                || line.contains(['\u{200b}', '\u{feff}']) =>
            {
                problem.with_help("the line has a no-break or invisible space; type it again")
            }
            _ if line.contains('\\') && error.message().contains("escape") => {
                problem.with_help("put a path with backslashes in 'single quotes'")
            }
            _ => problem,
        }
    })
}
