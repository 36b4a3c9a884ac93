//! The configuration file's keys. Those about users are in `user_keys`. Values are checked during parsing, so that each error has a line number.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor, value::MapAccessDeserializer};
use serde_json::{Map, Value};

use super::amounts::{fuel, memory, size, time};
use super::user_keys::{Approval, Auth, Role, User, selectors};
use super::values::Text;
use crate::registry::Selector;
use crate::sandbox::HostGrant;
use crate::tool::{Problem, Traits};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct File {
    pub dir: Option<PathBuf>,
    pub data_dir: Option<PathBuf>,
    pub database: Option<Text>,
    pub database_password: Option<Text>,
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
    pub results: Results,
    pub plugins: BTreeMap<String, Plugin>,
    pub mcp: BTreeMap<String, Server>,
    pub sources: BTreeMap<String, Sources>,
    pub users: BTreeMap<String, User>,
    pub roles: BTreeMap<String, Role>,
    pub user_secrets: Option<PathBuf>,
    pub auth: Auth,
    pub approval: Approval,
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

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { max = \"32KiB\" }")]
pub(crate) struct Results {
    #[serde(deserialize_with = "size")]
    pub max: Option<usize>,
    #[serde(deserialize_with = "time")]
    pub expiry: Option<Duration>,
    #[serde(deserialize_with = "size")]
    pub quota: Option<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Plugin {
    pub dirs: Vec<Dir>,
    pub hosts: Vec<Host>,
    pub allow_private: bool,
    pub env: BTreeMap<String, String>,
    pub secrets: Vec<Secret>,
    #[serde(deserialize_with = "selectors")]
    pub calls: Vec<Selector>,
    pub shared_state: bool,
    #[serde(deserialize_with = "digests")]
    pub sha256: Option<Vec<String>>,
    pub prefix: String,
    pub only: Option<Vec<String>>,
    pub limits: Limits,
    pub tools: BTreeMap<String, Tool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Server {
    #[serde(deserialize_with = "command")]
    pub command: Option<Vec<Text>>,
    pub cwd: Option<PathBuf>,
    pub env: BTreeMap<String, Text>,
    pub url: Option<Text>,
    pub headers: BTreeMap<String, Text>,
    #[serde(deserialize_with = "time")]
    pub timeout: Option<Duration>,
    pub prefix: String,
    pub only: Option<Vec<String>>,
    pub tools: BTreeMap<String, Tool>,
}

/// What the commands that fetch plugins require of the sources that a pattern matches.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { signed_by = [\"cosign.pub\"] }")]
#[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "an embedder may share the command's file"))]
pub(crate) struct Sources {
    pub signed_by: Option<Vec<PathBuf>>,
    pub allow_http: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { host = \"notes\", guest = \"/notes\" }")]
pub(crate) struct Dir {
    pub host: PathBuf,
    pub guest: String,
    #[serde(default)]
    pub write: bool,
    #[serde(default)]
    pub per_user: bool,
    #[serde(default)]
    pub exclude: Vec<String>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table with from_env, from_file or from_user, host, and header or query"
)]
pub(crate) struct Secret {
    pub from_env: Option<String>,
    pub from_file: Option<PathBuf>,
    pub from_user: Option<String>,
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
    pub from_user: BTreeMap<String, FromUser>,
    pub approval: Option<bool>,
}

/// The part of a user that a hidden argument gets.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) enum FromUser {
    Id,
    Claim(String),
}

impl TryFrom<String> for FromUser {
    type Error = &'static str;

    fn try_from(source: String) -> Result<FromUser, &'static str> {
        match source.strip_prefix("claims.") {
            Some(path) if !path.is_empty() => Ok(FromUser::Claim(path.to_owned())),
            _ if source == "id" => Ok(FromUser::Id),
            _ => Err(r#"an argument comes from the user's "id", or from a claim such as "claims.email""#),
        }
    }
}

/// MCP clients' own settings have the program as a string in `command`, and the rest in `args`.
pub(super) const COMMAND_FORM: &str =
    r#"`command` is one list of the program and its arguments, such as ["npx", "-y", "a-server"]"#;

fn command<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<Text>>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(_) => {
            Err(de::Error::custom(format_args!("found a string, but {COMMAND_FORM}, with no `args`")))
        }
        other => Deserialize::deserialize(other).map_err(de::Error::custom),
    }
}

fn digests<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<String>>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(one) => Ok(Some(vec![one])),
        other => Deserialize::deserialize(other)
            .map_err(|_| de::Error::custom("`sha256` is a digest in quotes, or a list of those")),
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

fn traits<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Map<String, Value>, D::Error> {
    let traits = Map::deserialize(deserializer)?;
    Traits::try_from(Value::from(traits.clone())).map(|_| traits).map_err(de::Error::custom)
}
