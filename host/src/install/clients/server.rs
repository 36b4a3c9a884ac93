//! One server from a client's list, and its section for the configuration.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value as Json};
use toml_edit::{InlineTable, Key};

use super::runners::{self, Buildable};
use super::secrets::{is_secret, name_after};
use super::values::{Scope, Value};
use crate::tool::text_file;

/// The maximum size of the file that `envFile` names.
const MAX_ENV_FILE: usize = 1 << 20;

/// How a client starts or reaches a server. It has no secrets.
pub struct Server {
    target: Target,
    /// Each variable that the user must set, and where its value is to be found.
    pub variables: BTreeMap<String, String>,
}

enum Target {
    Command { words: Vec<Value>, env: Vec<(String, Value)>, cwd: Option<PathBuf> },
    Url { url: Value, headers: Vec<(String, Value)> },
}

impl Server {
    /// The error is why it cannot be imported. A project's servers run in its folder.
    pub(super) fn parse(entry: &Json, mut scope: Scope, is_in_project: bool) -> Result<Server, String> {
        let entry = entry.as_object().ok_or("it is not an object")?;
        let text =
            |key: &str| entry.get(key).filter(|it| !it.is_null()).map(|it| scalar(it, key)).transpose();
        if entry.get("disabled") == Some(&true.into()) || entry.get("enabled") == Some(&false.into()) {
            return Err("it is disabled".into());
        }
        let target = match (
            text("command")?.filter(|it| !it.trim().is_empty()),
            text("url")?.or(text("serverUrl")?),
        ) {
            (Some(command), _) => {
                let cwd = text("cwd")?.map(|cwd| scope.plain("`cwd`", &cwd)).transpose()?;
                let cwd = cwd
                    .map(|cwd| in_workspace(&scope, &cwd))
                    .or(is_in_project.then(|| scope.workspace.into()));
                let mut env = text("envFile")?.map_or(Ok(Vec::new()), |file| env_file(&scope, &file))?;
                let own = pairs(entry, "env")?;
                env.retain(|(name, _)| own.iter().all(|(other, _)| other != name));
                env.extend(own);
                let given =
                    env.iter().filter(|(_, value)| !value.contains("${")).map(|(name, _)| name.clone());
                let words = words(&mut scope, &command, entry, cwd.as_deref(), &Vec::from_iter(given))?;
                Target::Command { words, env: values(&mut scope, env, "variable"), cwd }
            }
            (None, Some(url)) => {
                let is_old =
                    text("type")?.map_or(url.ends_with("/sse"), |kind| matches!(&*kind, "sse" | "ws"));
                if is_old {
                    return Err(
                        "it uses SSE or WebSocket, and toolcrib mounts only stdio and Streamable HTTP".into(),
                    );
                }
                let headers = values(&mut scope, pairs(entry, "headers")?, "header");
                Target::Url { url: scope.value("url", &url, "its `url`"), headers }
            }
            (None, None) => return Err("it has no `command` or `url`".into()),
        };
        Ok(Server { target, variables: scope.wanted })
    }

    /// What to build, if it is a package that `npx` or `uvx` runs. The error is why it can only be mounted.
    pub fn buildable(&self) -> Result<Buildable, String> {
        match &self.target {
            Target::Command { words, env, .. } => runners::buildable(words, env),
            Target::Url { .. } => Err("it is reached by a URL".into()),
        }
    }

    /// The section that mounts it as `name`.
    pub fn section(&self, name: &str) -> String {
        let table = |pairs: &[(String, Value)]| {
            let fields = pairs.iter().map(|(name, value)| (name.as_str(), toml_value(value)));
            (!pairs.is_empty()).then(|| InlineTable::from_iter(fields).into())
        };
        let keys: Vec<(_, Option<toml_edit::Value>)> = match &self.target {
            Target::Command { words, env, cwd } => vec![
                ("command", Some(words.iter().map(toml_value).collect())),
                ("cwd", cwd.as_ref().map(|cwd| cwd.to_string_lossy().as_ref().into())),
                ("env", table(env)),
            ],
            Target::Url { url, headers } => vec![("url", Some(toml_value(url))), ("headers", table(headers))],
        };
        let lines = keys.into_iter().filter_map(|(key, value)| Some(format!("\n{key} = {}", value?)));
        format!("[mcp.{}]  # not sandboxed{}", Key::new(name), String::from_iter(lines))
    }
}

/// The program and its arguments. `own` are the variables whose values the entry gives.
fn words(
    scope: &mut Scope,
    command: &str,
    entry: &Map<String, Json>,
    cwd: Option<&Path>,
    own: &[String],
) -> Result<Vec<Value>, String> {
    let mut arguments = match entry.get("args") {
        None | Some(Json::Null) => Vec::new(),
        Some(Json::Array(items)) => {
            items.iter().map(|item| scalar(item, "args")).collect::<Result<_, _>>()?
        }
        Some(_) => return Err("`args` is not a list".into()),
    };
    // Cursor lets `command` be a whole line. A path may have spaces too.
    let mut program = command.trim().to_owned();
    let is_line = program
        .split_once(' ')
        .is_some_and(|(first, _)| !first.contains(['/', '\\']) || Path::new(first).is_file());
    if is_line {
        let words =
            shlex::split(&program.replace('\\', r"\\")).ok_or("`command` has a quote that is not closed")?;
        arguments.splice(..0, words);
        program = arguments.drain(..arguments.len().min(1)).collect();
    }
    let Value::Plain(mut program) = scope.value("", &scope.plain("`command`", &program)?, "") else {
        return Err("the program in `command` seems to have a secret in it".into());
    };
    if program.starts_with('.') || program.contains('/') && !program.starts_with(['/', '~']) {
        program = cwd.unwrap_or(scope.workspace).join(&program).to_string_lossy().into_owned();
    }
    let mut words = vec![Value::Plain(program)];
    for (index, argument) in arguments.iter().enumerate() {
        let flag = arguments[..index].last().filter(|flag| flag.starts_with('-') && !flag.contains('='));
        let flag = flag.filter(|_| !argument.starts_with("--")).map_or("", String::as_str);
        let name = if runners::awaits_package(&words) { flag } else { name_after(flag, argument) };
        // A server such as mcp-remote expands its own variables.
        let before_own = own.iter().find_map(|name| argument.strip_suffix(&format!("${{{name}}}")));
        words.push(match before_own {
            Some(label) if !is_secret("", label.trim_end_matches([':', '=', ' '])) => {
                Value::Plain(argument.clone())
            }
            _ => scope.value(name, argument, &format!("its argument {}", index + 1)),
        });
    }
    match runners::starts_toolcrib(&words) {
        true => Err("it is toolcrib itself".into()),
        false => Ok(words),
    }
}

fn env_file(scope: &Scope, file: &str) -> Result<Vec<(String, String)>, String> {
    let file = in_workspace(scope, &scope.plain("`envFile`", file)?);
    let refuse =
        |cause: &dyn std::fmt::Display| format!("cannot read its `envFile`, {}: {cause}", file.display());
    let text = text_file::read(&file, MAX_ENV_FILE).map_err(|error| refuse(&error))?;
    // The parser's own message would quote the line.
    let pairs = dotenvy::from_read_iter(text.as_bytes()).collect::<Result<BTreeMap<_, _>, _>>();
    Ok(Vec::from_iter(
        pairs.map_err(|_| refuse(&"a line is not NAME=value; put quotes around a value that has spaces"))?,
    ))
}

fn in_workspace(scope: &Scope, path: &str) -> PathBuf {
    scope.workspace.join(crate::tool::units::expand_home(path.as_ref()))
}

fn values(scope: &mut Scope, pairs: Vec<(String, String)>, kind: &str) -> Vec<(String, Value)> {
    let convert = |(name, text): (String, String)| {
        let value = scope.value(&name, &text, &format!("its {kind} {name}"));
        (name, value)
    };
    pairs.into_iter().map(convert).collect()
}

/// In VS Code, `null` leaves a variable unset.
fn pairs(entry: &Map<String, Json>, key: &str) -> Result<Vec<(String, String)>, String> {
    match entry.get(key) {
        None | Some(Json::Null) => Ok(Vec::new()),
        Some(Json::Object(fields)) => {
            let set = fields.iter().filter(|(_, value)| !value.is_null());
            set.map(|(name, value)| Ok((name.clone(), scalar(value, key)?))).collect()
        }
        Some(_) => Err(format!("`{key}` is not an object")),
    }
}

fn scalar(value: &Json, key: &str) -> Result<String, String> {
    match value {
        Json::String(text) => Ok(text.clone()),
        Json::Number(_) | Json::Bool(_) => Ok(value.to_string()),
        _ => Err(format!("`{key}` has something other than text or a number")),
    }
}

fn toml_value(value: &Value) -> toml_edit::Value {
    match value {
        // A string of several lines would take on the line ends of the file.
        Value::Plain(text) if text.contains('\n') => {
            Json::from(text.as_str()).to_string().parse().unwrap_or_else(|_| text.into())
        }
        Value::Plain(text) => text.into(),
        Value::Variable { prefix, name } => {
            let fields =
                [("from_env", name), ("prefix", prefix)].into_iter().filter(|(_, text)| !text.is_empty());
            InlineTable::from_iter(fields).into()
        }
    }
}
