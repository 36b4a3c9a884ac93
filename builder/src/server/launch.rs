//! Describes to the SDK how to start a server. The description ends up in the plugin, so every secret
//! in it is replaced by a placeholder.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::json;

use crate::job::Host;
use crate::toolchain::Dependencies;

/// The host recognises this, followed by a variable's name, in a plugin's requests.
pub const PLACEHOLDER_PREFIX: &str = "toolcrib-placeholder-for-";
/// The name of a secret ends in one of these, once `_` is put before it.
const SECRET_ENDINGS: [&str; 6] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "_PAT", "_PASS"];
/// A shorter value could occur in other text by chance.
const MIN_RECOGNISED_SECRET: usize = 8;

/// How an MCP server is started.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ServerOptions {
    /// The script, module or file that starts it, where the package leaves that open.
    pub entry: Option<String>,
    /// Its command line.
    pub arguments: Vec<String>,
    /// Its variables. One that has no value is a secret.
    pub variables: Vec<(String, Option<String>)>,
    /// What an earlier build of the same package installed, to be installed again in place of the newest.
    pub locked: Option<Dependencies>,
    /// What the present plugin has. If the newest packages are the same, the build ends early with [`Unchanged`].
    pub present: Option<Dependencies>,
}

/// The error of a build that would only repeat the present plugin.
#[derive(Debug)]
pub struct Unchanged;

impl fmt::Display for Unchanged {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("its packages have not changed")
    }
}

impl std::error::Error for Unchanged {}

impl ServerOptions {
    pub(crate) fn check_changed(&self, installed: &Dependencies) -> Result<(), Unchanged> {
        if self.present.as_ref() == Some(installed) { Err(Unchanged) } else { Ok(()) }
    }

    /// The same options as the plugin has them, with placeholders for secrets.
    pub fn without_secrets(&self) -> ServerOptions {
        let (arguments, variables) = Secrets::of_this_process().remove_from(self);
        let variables = variables.into_iter().map(|(name, value)| {
            let value = Some(value).filter(|value| *value != placeholder(&name));
            (name, value)
        });
        ServerOptions { arguments, variables: variables.collect(), ..self.clone() }
    }
}

/// The JSON that the SDKs read as `server.json`.
pub fn description(name: &str, package: Option<&str>, options: &ServerOptions, host: &dyn Host) -> String {
    let mut secrets = Secrets::of_this_process();
    let (arguments, variables) = secrets.remove_from(options);
    for name in secrets.removed {
        host.note(&format!(
            "the value of {name} is left out of the plugin, and the server sees a placeholder; give it in the \
             configuration, under `secrets`, or under `env` if it is no secret"
        ));
    }
    let description = json!({
        "name": name,
        "package": package,
        "entry": options.entry,
        "arguments": arguments,
        "variables": variables,
        "placeholder_prefix": PLACEHOLDER_PREFIX,
        "secret_endings": SECRET_ENDINGS,
    });
    description.to_string()
}

struct Secrets {
    /// The names and values of the user's own secrets, which a shell may have put anywhere.
    known: Vec<(String, String)>,
    removed: Vec<String>,
}

impl Secrets {
    fn of_this_process() -> Secrets {
        Secrets::among(
            std::env::vars_os()
                .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())),
        )
    }

    fn among(variables: impl Iterator<Item = (String, String)>) -> Secrets {
        let known = variables.filter(|(name, value)| is_secret(name) && value.len() >= MIN_RECOGNISED_SECRET);
        Secrets { known: known.collect(), removed: Vec::new() }
    }

    fn remove_from(&mut self, options: &ServerOptions) -> (Vec<String>, BTreeMap<String, String>) {
        let mut arguments = Vec::new();
        let mut previous_flag = None;
        for argument in &options.arguments {
            arguments.push(match (argument.split_once('='), previous_flag.take()) {
                (_, Some(name)) if !argument.starts_with("--") => self.clean(name, argument),
                (Some((flag, value)), _) if flag.starts_with('-') => {
                    format!("{flag}={}", self.clean(variable_for(flag), value))
                }
                _ if argument.starts_with('-') => {
                    previous_flag = Some(variable_for(argument));
                    argument.clone()
                }
                _ => self.clean("ARGUMENT".to_owned(), argument),
            });
        }
        let variables = options.variables.iter().map(|(name, value)| match value {
            Some(value) => (name.clone(), self.clean(name.clone(), value)),
            None => (name.clone(), placeholder(name)),
        });
        (arguments, variables.collect())
    }

    /// Returns `value`, which was given under `name`, without secrets.
    fn clean(&mut self, name: String, value: &str) -> String {
        if is_secret(&name) && !value.is_empty() {
            return self.remove(name);
        }
        let mut value = value.to_owned();
        for (name, secret) in self.known.clone() {
            if value.contains(&secret) {
                value = value.replace(&secret, &self.remove(name));
            }
        }
        let Some((before, after)) = value.split_once("Bearer ") else { return value };
        if after.starts_with(PLACEHOLDER_PREFIX) {
            return value;
        }
        let rest = after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || "-._~+/=".contains(c));
        format!("{before}Bearer {}{rest}", self.remove(name))
    }

    fn remove(&mut self, name: String) -> String {
        let placeholder = placeholder(&name);
        self.removed.push(name);
        placeholder
    }
}

fn is_secret(name: &str) -> bool {
    let name = format!("_{}", name.to_ascii_uppercase());
    SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn placeholder(name: &str) -> String {
    format!("{PLACEHOLDER_PREFIX}{name}")
}

/// `--api-key` gives `API_KEY`.
fn variable_for(flag: &str) -> String {
    flag.trim_start_matches('-').replace('-', "_").to_ascii_uppercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cleaned(arguments: &[&str], variables: &[(&str, Option<&str>)]) -> String {
        let options = ServerOptions {
            arguments: arguments.iter().map(|it| it.to_string()).collect(),
            variables: variables
                .iter()
                .map(|(name, value)| (name.to_string(), value.map(Into::into)))
                .collect(),
            ..ServerOptions::default()
        };
        let own = [("MY_TOKEN", "own-s3cret"), ("HOME", "/home/ada"), ("SHORT_KEY", "utc")];
        let mut secrets = Secrets::among(own.into_iter().map(|(name, value)| (name.into(), value.into())));
        let (arguments, variables) = secrets.remove_from(&options);
        let variables = variables.into_iter().map(|(name, value)| format!("{name}={value}"));
        Vec::from_iter(arguments.into_iter().chain(variables)).join(" ").replace(PLACEHOLDER_PREFIX, "$")
    }

    #[test]
    fn secrets_in_arguments_become_placeholders() {
        let arguments = ["--api-key", "a=b", "--token=c", "--zone", "utc", "own-s3cret", "/home/ada"];
        assert_eq!(
            cleaned(&arguments, &[]),
            "--api-key $API_KEY --token=$TOKEN --zone utc $MY_TOKEN /home/ada"
        );
        assert_eq!(cleaned(&["--no-key", "--stdio", "--pat", "x"], &[]), "--no-key --stdio --pat $PAT");
    }

    #[test]
    fn secrets_in_variables_become_placeholders() {
        let variables = [
            ("A_PASSWORD", Some("x")),
            ("COMPAT", Some("1")),
            ("CREDENTIAL", None),
            ("HEADERS", Some(r#"{"Authorization": "Bearer ab.c-d"}"#)),
            ("OTHER", Some("Bearer own-s3cret")),
        ];
        assert_eq!(
            cleaned(&[], &variables),
            r#"A_PASSWORD=$A_PASSWORD COMPAT=1 CREDENTIAL=$CREDENTIAL HEADERS={"Authorization": "Bearer $HEADERS"} OTHER=Bearer $MY_TOKEN"#
        );
    }
}
