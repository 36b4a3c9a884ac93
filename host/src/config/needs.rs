//! What a plugin asks for, and the lines of configuration that would grant it. The request is the
//! plugin's own text, so it is written out as TOML values and never as it came.

use std::path::Path;

use serde_json::Value;
use toml::{Table, Value as Toml};

use crate::sandbox::{HostGrant, Plugin};
use crate::tool::text;

const KINDS: [&str; 3] = ["hosts", "dirs", "secrets"];
/// Most requests of one kind that are shown.
const MAX_SHOWN: usize = 64;

/// What a plugin's tools' `needs` traits ask for, one line for each kind, as TOML.
pub fn needs(plugin: &Plugin) -> Vec<String> {
    requests(plugin, &|_, _| true)
}

/// A section of configuration that would grant what it asks for and lacks, if there is any
/// such thing. The plugin chose these, so read them before you use them.
pub fn missing_grants(plugin: &Plugin) -> Option<String> {
    let lines = requests(plugin, &|kind, request| !has(plugin, kind, request));
    let is_bare = plugin.id().chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    let id = if is_bare { plugin.id().to_owned() } else { Toml::from(plugin.id()).to_string() };
    (!lines.is_empty()).then(|| format!("[plugins.{id}]\n{}", lines.join("\n")))
}

fn requests(plugin: &Plugin, is_shown: &dyn Fn(&str, &Toml) -> bool) -> Vec<String> {
    let line = |kind: &str| {
        let mut requests = Vec::new();
        let asked =
            plugin.tools().iter().filter_map(|tool| tool.definition().traits.needs.as_ref()?.get(kind));
        let asked =
            asked.flat_map(|asked| asked.as_array().map_or(std::slice::from_ref(asked), Vec::as_slice));
        for request in
            asked.filter_map(|request| entry(kind, request)).filter(|request| is_shown(kind, request))
        {
            if !requests.contains(&request) && requests.len() < MAX_SHOWN {
                requests.push(request);
            }
        }
        // One tool may read where another writes, and the wider request covers both.
        let writable: Vec<_> = requests
            .iter()
            .filter(|dir| dir.get("write").is_some())
            .map(|dir| dir.get("guest").cloned())
            .collect();
        requests.retain(|dir| dir.get("write").is_some() || !writable.contains(&dir.get("guest").cloned()));
        (!requests.is_empty()).then(|| format!("{kind} = {}", Toml::from(requests)))
    };
    KINDS.into_iter().filter_map(line).collect()
}

fn has(plugin: &Plugin, kind: &str, request: &Toml) -> bool {
    let (grants, field) = (plugin.grants(), |key| request.get(key).and_then(Toml::as_str));
    let host = request.as_str().or(field("host")).and_then(|host| host.parse::<HostGrant>().ok());
    let reaches = |grant: &HostGrant| host.as_ref().is_some_and(|host| grant.covers(host));
    match kind {
        "hosts" => grants.hosts().iter().any(reaches),
        "secrets" => grants.secrets().iter().any(|secret| reaches(secret.host())),
        _ => grants.dirs().iter().any(|dir| {
            field("guest").is_some_and(|guest| Path::new(guest).starts_with(dir.guest()))
                && (dir.is_writable() || request.get("write").is_none())
        }),
    }
}

/// One request as the configuration writes it. A plugin may give a bare name in place of a table.
fn entry(kind: &str, request: &Value) -> Option<Toml> {
    let clean = |value: &Value| {
        value.as_str().map(|text| Toml::from(text::printable(&text::clip(text, 256)).replace('\n', " ")))
    };
    let fields = |keys: &[&str]| {
        let field = |key: &&str| {
            Some((
                key.to_string(),
                clean(&request[key]).or_else(|| {
                    Some(request[key].as_array()?.iter().filter_map(clean).collect::<Vec<_>>().into())
                })?,
            ))
        };
        keys.iter().filter_map(field).collect::<Table>()
    };
    Some(match kind {
        "hosts" => clean(request).unwrap_or_else(|| fields(&["host", "methods", "paths"]).into()),
        "secrets" => {
            let mut secret = fields(&["from_env", "host", "header", "query", "prefix"]);
            secret.entry("from_env").or_insert(clean(request).unwrap_or("VARIABLE".into()));
            secret.entry("host").or_insert("api.example.com".into());
            if !secret.contains_key("query") {
                secret.entry("header").or_insert("Authorization".into());
            }
            secret.into()
        }
        _ => {
            // The host's side is the operator's to choose, so the plugin cannot suggest `~/.ssh`.
            let guest = clean(request).or_else(|| clean(&request["guest"]))?;
            let name = guest
                .as_str()?
                .rsplit('/')
                .find(|step| !step.is_empty() && step.chars().all(char::is_alphanumeric))
                .unwrap_or("folder");
            let mut dir =
                Table::from_iter([("host".to_owned(), name.into()), ("guest".to_owned(), guest.clone())]);
            dir.extend((request["write"] == true).then(|| ("write".to_owned(), true.into())));
            dir.into()
        }
    })
}
