//! The configuration file's keys for users, roles, authentication and approval.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde::de::{self, Deserializer};
use serde_json::{Map, Value};

use super::amounts::{count, rate, time};
use super::values::Text;
use crate::admission::Rate;
use crate::registry::Selector;
use crate::registry::roles::Limit;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { roles = [\"staff\"] }")]
pub(crate) struct User {
    #[cfg_attr(not(feature = "mcp"), allow(dead_code))]
    pub token: Option<Text>,
    pub roles: Vec<String>,
    pub claims: Map<String, Value>,
    pub secrets: BTreeMap<String, Text>,
    pub limits: UserLimits,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { tools = [\"recall\"] }")]
pub(crate) struct Role {
    #[serde(deserialize_with = "selectors")]
    pub tools: Vec<Selector>,
    #[serde(deserialize_with = "selectors")]
    pub except: Vec<Selector>,
    pub everyone: bool,
    pub limits: UserLimits,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { rate = \"60/min\" }")]
pub(crate) struct UserLimits {
    #[serde(deserialize_with = "rate")]
    pub rate: Limit<Rate>,
    #[serde(deserialize_with = "rate")]
    pub fuel: Limit<Rate>,
    #[serde(deserialize_with = "count")]
    pub concurrency: Limit<usize>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { tools = [\"trait:destructive\"] }")]
pub(crate) struct Approval {
    #[serde(deserialize_with = "selectors")]
    pub tools: Vec<Selector>,
    #[serde(deserialize_with = "selectors")]
    pub except: Vec<Selector>,
    #[serde(deserialize_with = "time")]
    pub timeout: Option<Duration>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table with `oidc` or `proxy` in it")]
pub(crate) struct Auth {
    pub oidc: Option<Oidc>,
    pub proxy: Option<Proxy>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `issuer` and `resource`")]
#[cfg_attr(not(feature = "mcp"), allow(dead_code))]
pub(crate) struct Oidc {
    pub issuer: String,
    pub resource: String,
    pub audience: Option<String>,
    #[serde(default)]
    pub scopes: Vec<String>,
    pub user_claim: Option<String>,
    pub roles_claim: Option<String>,
    pub jwks_url: Option<String>,
    #[serde(default, deserialize_with = "time")]
    pub key_refresh: Option<Duration>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `user_header`, and `addresses` or `token`")]
#[cfg_attr(not(feature = "mcp"), allow(dead_code))]
pub(crate) struct Proxy {
    pub user_header: String,
    pub roles_header: Option<String>,
    pub addresses: Option<Vec<String>>,
    pub token: Option<Text>,
}

pub(super) fn selectors<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Selector>, D::Error> {
    Vec::<String>::deserialize(deserializer)?
        .iter()
        .map(|entry| entry.parse().map_err(de::Error::custom))
        .collect()
}
