//! Turns a client's setting into a value for the configuration: plain text, or the variable that will have it.

use std::collections::BTreeMap;
use std::path::{MAIN_SEPARATOR_STR, Path};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::secrets::{is_secret, is_secret_name, pattern};

/// `${...}`, whose default may have one more inside it.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$\{((?:[^{}]|\{[^{}]*\})+)\}"));
/// What may stand before a secret, and is kept: `--flag=`, `NAME=` or `Header: `, and then a scheme.
static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:(-{0,2}[A-Za-z][\w.-]{0,63})(?:=|: +|:\$))?(?i:(?:bearer|basic|token) +)?")
});

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value {
    Plain(String),
    Variable { prefix: String, name: String },
}

/// What the variables in one server's settings stand for.
pub(super) struct Scope<'a> {
    pub server: &'a str,
    /// The project's folder.
    pub workspace: &'a Path,
    /// The defaults of VS Code's inputs, by id.
    pub inputs: &'a BTreeMap<String, String>,
    pub environment: &'a dyn Fn(&str) -> Option<String>,
    /// Each variable that the user must set, and where its value is to be found.
    pub wanted: BTreeMap<String, String>,
}

impl Scope<'_> {
    /// The setting with its variables expanded, for one that cannot be a secret, such as a program.
    pub fn plain(&self, what: &str, text: &str) -> Result<String, String> {
        let expanded = self.expand(text);
        match REFERENCE.is_match(&expanded) {
            true => Err(format!("{what} has a variable whose value is not known here")),
            false => Ok(expanded),
        }
    }

    /// `name` is that of the variable, the header or the flag that has this value, or is empty. `place` tells
    /// the user where it is.
    pub fn value(&mut self, name: &str, text: &str, place: &str) -> Value {
        let text = self.expand(text);
        // In a password, what comes before `=` is a part of it.
        let (prefix, label) = prefix_of(&text)
            .filter(|(_, label)| label.is_empty() || !is_secret_name(name))
            .unwrap_or_default();
        let (label, rest) = (if label.is_empty() { name } else { label }, &text[prefix.len()..]);
        let references = Vec::from_iter(REFERENCE.captures_iter(rest));
        let (variable, origin) = match &references[..] {
            [] if !is_secret(name, &text) && !is_secret(label, rest) => return Value::Plain(text),
            [only] if only[0] == *rest => match Reference::parse(&only[1]) {
                Reference::Variable(name, _) => (name.to_owned(), format!("the variable in {place}")),
                Reference::Input(id) => (variable_name(id), "what the client asks you for".to_owned()),
                Reference::Other(_) => (self.new_variable(label), format!("{place}, filled in")),
            },
            [] if prefix.is_empty() => (self.new_variable(label), place.to_owned()),
            [] => (self.new_variable(label), format!("{place}, after `{prefix}`")),
            _ => {
                let variable = self.new_variable(label);
                self.wanted.insert(variable.clone(), format!("{place}, with its variables filled in"));
                return Value::Variable { prefix: String::new(), name: variable };
            }
        };
        self.wanted.insert(variable.clone(), origin);
        Value::Variable { prefix: prefix.to_owned(), name: variable }
    }

    /// Fills in the variables that are known and are not secrets, and leaves the others.
    fn expand(&self, text: &str) -> String {
        let fill = |found: &Captures| self.lookup(&found[1]).unwrap_or_else(|| found[0].to_owned());
        REFERENCE.replace_all(text, fill).into_owned()
    }

    fn lookup(&self, reference: &str) -> Option<String> {
        let shown = |path: &Path| path.to_string_lossy().into_owned();
        let (name, value) = match Reference::parse(reference) {
            Reference::Other("workspaceFolder" | "workspaceRoot" | "cwd" | "CLAUDE_PROJECT_DIR") => {
                return Some(shown(self.workspace));
            }
            Reference::Other("workspaceFolderBasename") => {
                return Some(shown(self.workspace.file_name()?.as_ref()));
            }
            Reference::Other("userHome") => return Some(shown(&dirs::home_dir()?)),
            Reference::Other("pathSeparator" | "/") => return Some(MAIN_SEPARATOR_STR.to_owned()),
            Reference::Other(_) => return None,
            Reference::Input(id) => (id, self.inputs.get(id)?.clone()),
            Reference::Variable(name, default) => {
                (name, (self.environment)(name).or_else(|| Some(self.expand(default?)))?)
            }
        };
        // `PWD` is usually a directory, and `is_secret` lets one that exists through.
        (!is_secret(name, &value) && (!value.is_empty() || !is_secret_name(name))).then_some(value)
    }

    /// A name of this server's own, since two servers may each have an `API_KEY`.
    fn new_variable(&self, label: &str) -> String {
        let (server, label) =
            (variable_name(self.server), variable_name(if label.is_empty() { "secret" } else { label }));
        let name = if label.starts_with(&server) { label } else { format!("{server}_{label}") };
        numbered_if_taken(name, '_', |name| self.wanted.contains_key(name))
    }
}

enum Reference<'a> {
    /// `${NAME}` and `${NAME:-default}` in Claude Code, and `${env:NAME}` in Cursor and VS Code.
    Variable(&'a str, Option<&'a str>),
    /// `${input:id}` in VS Code.
    Input(&'a str),
    /// One of the client's own.
    Other(&'a str),
}

impl Reference<'_> {
    fn parse(text: &str) -> Reference<'_> {
        static OWN: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^(workspace[A-Z]\w+|cwd|userHome|pathSeparator|CLAUDE_PROJECT_DIR)$"));
        let (name, default) =
            text.split_once(":-").map_or((text, None), |(name, default)| (name, Some(default)));
        let variable = name.strip_prefix("env:").unwrap_or(name);
        let is_name = !variable.is_empty() && variable.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        match name.strip_prefix("input:") {
            Some(id) => Reference::Input(id),
            None if is_name && !OWN.is_match(name) => Reference::Variable(variable, default),
            None => Reference::Other(name),
        }
    }
}

/// `name`, with the lowest number from 2 that makes it free if it is taken.
pub(super) fn numbered_if_taken(name: String, separator: char, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{name}{separator}{number}"));
    [name.clone()].into_iter().chain(numbered).find(|name| !is_taken(name)).unwrap_or(name)
}

/// The prefix and the name in it.
fn prefix_of(text: &str) -> Option<(&str, &str)> {
    let found = PREFIX.captures(text)?;
    let (prefix, label) =
        (found.get(0)?.as_str().trim_end_matches('$'), found.get(1).map_or("", |label| label.as_str()));
    // The part of a Base64 secret before its padding looks like a name.
    (!is_secret("", label) && !text[prefix.len()..].trim_matches('=').is_empty()).then_some((prefix, label))
}

/// `--api-key` gives `API_KEY`.
fn variable_name(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = Vec::from_iter(words).join("_").to_ascii_uppercase();
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("MCP_{name}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(name: &str, text: &str, expected: &str) {
        let inputs = BTreeMap::from([("region".to_owned(), "north".to_owned())]);
        let environment = |name: &str| match name {
            "BASE" => Some("https://a.test".to_owned()),
            "MY_TOKEN" | "INNOCENT" => Some("a1b2c3d4e5f6a7b8".to_owned()),
            _ => None,
        };
        let workspace = Path::new("/work/app");
        let mut scope = Scope {
            server: "my db",
            workspace,
            inputs: &inputs,
            environment: &environment,
            wanted: BTreeMap::new(),
        };
        let shown = match scope.value(name, text, "there") {
            Value::Plain(text) => text,
            Value::Variable { prefix, name } => format!("{prefix}<{name}>"),
        };
        assert_eq!(shown, expected);
    }

    #[test]
    fn each_clients_variables_are_filled_in() {
        check("", "${workspaceFolder}/${workspaceFolderBasename}.db", "/work/app/app.db");
        check("", "${BASE}/mcp", "https://a.test/mcp");
        check("", "${env:BASE}", "https://a.test");
        check("", "${UNSET:-${BASE}}/x", "https://a.test/x");
        check("", "--region=${input:region}", "--region=north");
        check("", "$BASE costs $5", "$BASE costs $5");
    }

    #[test]
    fn a_variable_that_is_secret_or_unknown_stays_one() {
        check("X", "${MY_TOKEN}", "<MY_TOKEN>");
        check("X", "${INNOCENT}", "<INNOCENT>");
        check("X", "${env:UNSET}", "<UNSET>");
        check("X", "${API_KEY:-hunter}", "<API_KEY>");
        check("X", "${API_KEY:-}", "<API_KEY>");
        check("Authorization", "Bearer ${input:api-key}", "Bearer <API_KEY>");
        check("authorization", "Bearer ${MY_TOKEN}", "Bearer <MY_TOKEN>");
        check("--header", "Authorization:${MY_TOKEN}", "Authorization:<MY_TOKEN>");
        check("URL", "postgres://ada:${PASSWORD}@db", "<MY_DB_URL>");
    }

    #[test]
    fn a_secret_gets_a_variable_and_keeps_its_prefix() {
        check("API_KEY", "abc", "<MY_DB_API_KEY>");
        check("MY_DB_PASSWORD", "left=right", "<MY_DB_PASSWORD>");
        check("", "--api-key=abc", "--api-key=<MY_DB_API_KEY>");
        check("-e", "TOKEN=abc", "TOKEN=<MY_DB_TOKEN>");
        check("--header", "Authorization: Bearer abc", "Authorization: Bearer <MY_DB_AUTHORIZATION>");
        check("", "Zm9vYmFyYmF6cXV4MTIz==", "<MY_DB_SECRET>");
    }
}
