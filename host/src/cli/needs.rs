//! Tells the operator what a plugin still needs.

use toolcrib::{HostGrant, Need, Plugin};

/// The section that would grant whatever the plugin asks for and does not have, if there is any such thing.
pub fn missing_section(plugin: &Plugin) -> Option<String> {
    let missing = plugin.unmet_needs();
    (!missing.is_empty()).then(|| Need::section(plugin.id(), &missing))
}

/// One need in words. The plugin chose its fields, so they are quoted.
pub fn describe(need: &Need) -> String {
    let part = |words: &str, field: &Option<String>| {
        field.as_ref().map(|it| format!(" {words} {it:?}")).unwrap_or_default()
    };
    let list = |kind: &str, items: &Option<Vec<String>>| {
        items.as_ref().map(|it| format!(", {kind} {it:?}")).unwrap_or_default()
    };
    match need {
        Need::Host { host, methods, paths, .. } => {
            // As the host reads it, so that a name in another script shows as the Punycode that it is.
            let target = match host.parse::<HostGrant>().map(|grant| grant.to_string()) {
                Ok(host) if host.contains('*') && !host.contains("*.") => format!("ANY HOST ({host})"),
                Ok(host) => host,
                Err(_) => format!("{host:?}"),
            };
            format!("requests to {target}{}{}", list("methods", methods), list("paths", paths))
        }
        Need::Dir { guest, write: true, .. } => format!("a directory to read and change, as {guest:?}"),
        Need::Dir { guest, .. } => format!("a directory to read, as {guest:?}"),
        Need::Secret { from_env, host, header, query, .. } => {
            let parts = [
                ("from your variable", from_env),
                ("sent to", host),
                ("in the header", header),
                ("in the parameter", query),
            ];
            format!("a secret{}", parts.map(|(words, field)| part(words, field)).concat())
        }
        Need::Variable { name, .. } => format!("a value for the variable {name:?}"),
        Need::Call { tools, .. } if tools == "*" => "calls to EVERY OTHER TOOL".to_owned(),
        Need::Call { tools, .. } => format!("calls to the tools {tools:?}"),
        Need::Limit { name, amount, .. } => format!("a limit on {name} of {amount}"),
        other => format!("{other:?}"),
    }
}

/// The end of a report on the plugin `id`. It is empty if nothing is `missing`, which it calls `what`.
pub fn how_to_grant(id: &str, missing: &[Need], own_dirs: &[String], what: &str) -> String {
    if missing.is_empty() {
        return String::new();
    }
    let section = Need::section_with(id, missing, own_dirs).replace('\n', "\n    ");
    format!("  If you trust it with {what}, merge this into the file that --config names:\n    {section}\n")
}
