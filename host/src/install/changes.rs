//! What differs between two versions of a plugin, for the person who decides whether to take the new one.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::folder::lock::Locked;
use crate::sandbox::{Need, Plugin};
use crate::tool::text;

/// What a new version changes.
pub struct Changes {
    /// What it changes in its tools. A line starts with `+`, `-` or `~`, or is indented under one that does.
    pub tools: Vec<String>,
    /// The needs that no need of the old version covers.
    pub more_needs: Vec<Need>,
    /// The old needs that no new one covers.
    pub fewer_needs: Vec<Need>,
    /// For a built server, a line for each package whose version differs.
    pub dependencies: Vec<String>,
    /// For a built server, what differs in how it is started.
    pub start: Vec<String>,
}

impl Changes {
    /// If the old version is not at hand, every tool and need counts as new.
    pub fn between(old: Option<&Plugin>, new: &Plugin, [old_entry, new_entry]: [&Locked; 2]) -> Changes {
        let (old_needs, new_needs) = (old.map(Plugin::needs).unwrap_or_default(), new.needs());
        let beyond = |needs: &[Need], others: &[Need]| {
            needs.iter().filter(|need| !others.iter().any(|other| need.is_within(other))).cloned().collect()
        };
        let mut tools = tool_changes(&old.map(definitions).unwrap_or_default(), &definitions(new));
        let [old_text, new_text] = [old, Some(new)].map(|plugin| plugin?.instructions().map(Value::from));
        if old_text != new_text {
            tools.push("~ (for all its tools)".to_owned());
            compare("instructions", old_text.as_ref(), new_text.as_ref(), &mut tools);
        }
        let mut start = Vec::new();
        let [old_start, new_start] = [old_entry, new_entry].map(|locked| {
            locked.build.as_ref().map(
                |recipe| json!({"entry": recipe.entry, "arguments": recipe.arguments, "env": recipe.env}),
            )
        });
        compare("", old_start.as_ref(), new_start.as_ref(), &mut start);
        Changes {
            start: start.iter().map(|line| line.trim_start().to_owned()).collect(),
            tools,
            more_needs: beyond(&new_needs, &old_needs),
            fewer_needs: beyond(&old_needs, &new_needs),
            dependencies: version_changes(&versions(old_entry), &versions(new_entry)),
        }
    }
}

type Definitions<'a> = BTreeMap<&'a str, Value>;

/// Needs are left out, since they are compared for the plugin as a whole.
fn definitions(plugin: &Plugin) -> Definitions<'_> {
    let described = plugin.tools().iter().map(|tool| {
        let mut definition = tool.definition().clone();
        definition.traits.needs = None;
        let parts = json!({"description": definition.description, "schema": definition.schema, "traits": definition.traits});
        (tool.name(), parts)
    });
    described.collect()
}

fn tool_changes(old: &Definitions, new: &Definitions) -> Vec<String> {
    let mut lines = Vec::new();
    for name in BTreeSet::from_iter(old.keys().chain(new.keys())) {
        match (old.get(name), new.get(name)) {
            (Some(old), Some(new)) if old == new => {}
            (Some(old), Some(new)) => {
                lines.push(format!("~ {name}"));
                compare("", Some(old), Some(new), &mut lines);
            }
            (None, Some(new)) => {
                lines.push(format!("+ {name}"));
                compare("", Some(&json!({})), Some(new), &mut lines);
            }
            (_, None) => lines.push(format!("- {name}")),
        }
    }
    lines
}

/// Adds a line for each old and each new value that differs. A schema's depth was limited when it was loaded.
fn compare(path: &str, old: Option<&Value>, new: Option<&Value>, lines: &mut Vec<String>) {
    if let (Some(Value::Object(old)), Some(Value::Object(new))) = (old, new) {
        for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
            let path = format!("{path}{}{}", if path.is_empty() { "" } else { "." }, key.escape_debug());
            compare(&path, old.get(key), new.get(key), lines);
        }
    } else if old != new {
        let sides = [('-', old), ('+', new)].into_iter();
        lines.extend(sides.filter_map(|(sign, value)| Some(format!("  {sign} {path}: {}", shown(value?)))));
    }
}

/// The whole value as JSON. Characters that a model would read but a person would not see are escaped.
fn shown(value: &Value) -> String {
    let is_visible = |c: char| c.is_ascii_graphic() || c.escape_debug().len() == 1;
    value
        .to_string()
        .chars()
        .map(|c| if is_visible(c) { c.to_string() } else { c.escape_unicode().to_string() })
        .collect()
}

fn versions(locked: &Locked) -> BTreeMap<&str, &str> {
    let dependencies = locked.build.iter().flat_map(|recipe| &recipe.dependencies);
    dependencies
        .filter_map(|(name, details)| Some((name.as_str(), details.get("version")?.as_str()?)))
        .collect()
}

fn version_changes(old: &BTreeMap<&str, &str>, new: &BTreeMap<&str, &str>) -> Vec<String> {
    let line = |name: &&str| match (old.get(name), new.get(name)) {
        (Some(old), Some(new)) => (old != new).then(|| format!("~ {name} {old} -> {new}")),
        (Some(old), None) => Some(format!("- {name} {old}")),
        (None, new) => Some(format!("+ {name} {}", new?)),
    };
    let lines = BTreeSet::from_iter(old.keys().chain(new.keys())).into_iter().filter_map(line);
    lines.map(|line| text::one_line(&line, 300)).collect()
}
