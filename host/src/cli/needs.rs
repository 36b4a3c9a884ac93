//! Writes what a plugin asks for as the lines of configuration that would grant it. The plugin chose
//! the text, so it is always written as a TOML value, from which it cannot escape.

use toml::{Table, Value};
use toolcrib::{Need, Plugin};

/// One line for each key that `needs` require, such as `hosts = ["api.example.com"]`.
pub fn lines(needs: &[Need]) -> Vec<String> {
    let entries: Vec<_> = needs.iter().filter_map(entry).collect();
    let line = |same_key: &[(&str, Value)]| {
        let values: Vec<_> = same_key.iter().map(|(_, value)| value.clone()).collect();
        match same_key[0].0 {
            key @ ("env" | "limits") => {
                let fields = values.iter().filter_map(Value::as_table).flat_map(Table::clone);
                format!("{key} = {}", Value::from(Table::from_iter(fields)))
            }
            key => format!("{key} = {}", Value::from(values)),
        }
    };
    entries.chunk_by(|a, b| a.0 == b.0).map(line).collect()
}

/// The section that would grant whatever the plugin asks for and does not have, if there is any such thing.
pub fn missing_section(plugin: &Plugin) -> Option<String> {
    let missing = plugin.unmet_needs();
    let is_bare_key = plugin.id().chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    let id = if is_bare_key { plugin.id().to_owned() } else { Value::from(plugin.id()).to_string() };
    (!missing.is_empty()).then(|| format!("[plugins.{id}]\n{}", lines(&missing).join("\n")))
}

/// The key that grants `need`, and the item for that key's list or table. A value that the plugin left open
/// gets a placeholder.
fn entry(need: &Need) -> Option<(&'static str, Value)> {
    Some(match need.clone() {
        Need::Host { host, methods: None, paths: None, .. } => ("hosts", host.into()),
        Need::Host { host, methods, paths, .. } => (
            "hosts",
            table([
                ("host", Some(host.into())),
                ("methods", methods.map(Value::from)),
                ("paths", paths.map(Value::from)),
            ]),
        ),
        Need::Dir { guest, write, .. } => {
            // The host's side is a plain relative name, so that a plugin cannot suggest `~/.ssh`.
            let is_plain = |name: &&str| !name.is_empty() && name.chars().all(char::is_alphanumeric);
            let host = guest.rsplit('/').find(is_plain).unwrap_or("folder").into();
            (
                "dirs",
                table([
                    ("host", Some(host)),
                    ("guest", Some(guest.into())),
                    ("write", write.then_some(true.into())),
                ]),
            )
        }
        Need::Secret { from_env, host, header, query, prefix, .. } => {
            let header = header.or(query.is_none().then(|| "Authorization".into()));
            let fields = [
                ("from_env", from_env.or(Some("VARIABLE".into()))),
                ("host", host.or(Some("api.example.com".into()))),
                ("header", header),
                ("query", query),
                ("prefix", prefix),
            ];
            ("secrets", table(fields.map(|(key, text)| (key, text.map(Value::from)))))
        }
        Need::Variable { name, .. } => ("env", table([(&name, Some("VALUE".into()))])),
        Need::Limit { name, amount, .. } => (
            "limits",
            table([(&name, Some(amount.parse::<i64>().map_or_else(|_| amount.into(), Value::from)))]),
        ),
        _ => return None,
    })
}

/// A table of the fields that have a value.
fn table<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect::<Table>().into()
}
