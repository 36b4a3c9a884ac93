//! What a plugin asks to be granted, and the lines of configuration that would grant it.

use toml::{Table, Value};

const EXAMPLE_HOST: &str = "api.example.com";

/// Something that a plugin asks to be granted. Asking grants nothing.
///
/// The plugin chose every field, so a field may be malformed or misleading. Each is printable text on one line.
///
/// ```no_run
/// # fn show(plugin: &toolcrib::Plugin) {
/// for need in plugin.needs() {
///     if !need.is_met_by(plugin.grants()) {
///         println!("{} asks for {need:?}", plugin.id());
///     }
/// }
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Need {
    /// HTTP requests to a host.
    #[non_exhaustive]
    Host {
        /// The host, as [`HostGrant`](crate::HostGrant) parses it.
        host: String,
        /// The methods, if the plugin needs only some.
        methods: Option<Vec<String>>,
        /// The path prefixes, if the plugin needs only some.
        paths: Option<Vec<String>>,
    },
    /// A directory. The operator chooses where it is on the host, so a plugin cannot ask for `~/.ssh`.
    #[non_exhaustive]
    Dir {
        /// The path at which the plugin expects it.
        guest: String,
        /// Whether the plugin wants to change it.
        write: bool,
    },
    /// A secret to be added to its requests.
    #[non_exhaustive]
    Secret {
        /// The environment variable that usually contains it.
        from_env: Option<String>,
        /// The host that it is for.
        host: Option<String>,
        /// The header that carries it.
        header: Option<String>,
        /// The query parameter that carries it.
        query: Option<String>,
        /// The text before it, such as `Bearer `.
        prefix: Option<String>,
    },
    /// An environment variable.
    #[non_exhaustive]
    Variable {
        /// Its name.
        name: String,
    },
    /// Calls to other tools.
    #[non_exhaustive]
    Call {
        /// The entry that picks them, as [`Grants::call`](crate::Grants::call) parses it.
        tools: String,
    },
    /// One of the [`Limits`](crate::Limits), at no less than some amount.
    #[non_exhaustive]
    Limit {
        /// The limit's key in the configuration, such as `fuel`.
        name: String,
        /// The amount as the configuration would have it, such as `1GiB`. It is always valid.
        amount: String,
    },
}

impl Need {
    /// The section of a configuration file that would grant `needs` to the plugin `id`. The plugin chose
    /// the text, so it is always written as a TOML value, from which it cannot escape.
    ///
    /// ```no_run
    /// # fn show(plugin: &toolcrib::Plugin) {
    /// println!("{}", toolcrib::Need::section(plugin.id(), &plugin.unmet_needs()));
    /// # }
    /// ```
    pub fn section(id: &str, needs: &[Need]) -> String {
        Need::section_with(id, needs, &[])
    }

    /// Like `section`, but a directory among `own_dirs` is granted from the same path on the host. The operator
    /// must have named those. This is not a stable interface.
    #[doc(hidden)]
    pub fn section_with(id: &str, needs: &[Need], own_dirs: &[String]) -> String {
        let is_bare_key = id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
        let id = if is_bare_key { id.to_owned() } else { Value::from(id).to_string() };
        [vec![format!("[plugins.{id}]")], lines(needs, own_dirs)].concat().join("\n")
    }

    /// The end of a log message that gives the operator that section.
    pub(super) fn advice(id: &str, needs: &[Need]) -> String {
        let section = Need::section(id, needs).replace('\n', "\n    ");
        format!("\n  If you trust it with that, merge this into the configuration:\n    {section}")
    }
}

/// One line for each key that `needs` require, such as `hosts = ["api.example.com"]`.
fn lines(needs: &[Need], own_dirs: &[String]) -> Vec<String> {
    let mut entries: Vec<_> = needs.iter().map(entry).collect();
    for (need, (_, item)) in needs.iter().zip(&mut entries) {
        if let Need::Dir { guest, .. } = need
            && own_dirs.contains(guest)
        {
            item["host"] = guest.as_str().into();
        }
    }
    let line = |same_key: &[(&str, Value)]| {
        let values: Vec<_> = same_key.iter().map(|(_, value)| value.clone()).collect();
        match same_key[0].0 {
            key @ ("env" | "limits") => {
                let fields = values.iter().filter_map(Value::as_table).flat_map(Table::clone);
                format!("{key} = {}", Value::from(Table::from_iter(fields)))
            }
            "secrets" if needs.iter().any(|need| matches!(need, Need::Secret { host: None, .. })) => {
                format!(
                    "secrets = {}  # `{EXAMPLE_HOST}` stands for a host that is not known",
                    Value::from(values)
                )
            }
            key => format!("{key} = {}", Value::from(values)),
        }
    };
    entries.chunk_by(|a, b| a.0 == b.0).map(line).collect()
}

/// The key that grants `need`, and the item for that key's list or table. A value that the plugin left open
/// gets a placeholder.
pub(crate) fn entry(need: &Need) -> (&'static str, Value) {
    match need.clone() {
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
                ("host", host.or(Some(EXAMPLE_HOST.into()))),
                ("header", header),
                ("query", query),
                ("prefix", prefix),
            ];
            ("secrets", table(fields.map(|(key, text)| (key, text.map(Value::from)))))
        }
        Need::Call { tools, .. } => ("calls", tools.into()),
        Need::Variable { name, .. } => ("env", table([(&name, Some("VALUE".into()))])),
        Need::Limit { name, amount, .. } => (
            "limits",
            table([(&name, Some(amount.parse::<i64>().map_or_else(|_| amount.into(), Value::from)))]),
        ),
    }
}

/// A table of the fields that have a value.
fn table<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    fields.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect::<Table>().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_path_is_suggested_only_if_the_operator_named_it() {
        let needs =
            ["/home/a/notes", "/home/a/keys"].map(|guest| Need::Dir { guest: guest.into(), write: false });
        let section = Need::section_with("p", &needs, &["/home/a/notes".into()]);
        assert!(
            section.contains(r#"host = "/home/a/notes""#) && section.contains(r#"host = "keys""#),
            "{section}"
        );
    }
}
