//! Finds the servers in a client's settings.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Map, Value};

use super::server::Server;
use super::values::{Scope, numbered_if_taken};
use crate::tool::{Problem, ProblemKind, text_file};

/// The maximum size of the file. Claude Code keeps much else in the same one.
const MAX_FILE: usize = 64 << 20;
const MAX_SERVERS: usize = 256;
/// Where a file may have its servers. VS Code has `inputs` beside them.
const PLACES: [&str; 6] = [
    "/mcpServers",
    "/servers",
    "/mcp/servers",
    "/mcp.servers",
    "/settings/mcp/servers",
    "/customizations/vscode/mcp/servers",
];

/// What a client's file has.
pub struct List {
    /// The servers, in the file's order.
    pub entries: Vec<Entry>,
    /// The folders of the projects, other than the current one, for which Claude Code has servers.
    pub other_projects: Vec<String>,
}

/// One server in a list.
pub struct Entry {
    /// Its name, made fit for a plugin or a section.
    pub name: String,
    /// The error is why it cannot be imported.
    pub server: Result<Server, String>,
}

/// Reads the file that Claude Desktop, Claude Code, Cursor or VS Code keeps.
pub fn read_list(file: &Path) -> Result<List, Problem> {
    let unreadable = |error| {
        Problem::caused_by(ProblemKind::Config, format_args!("cannot read {}", file.display()), error)
    };
    let text = text_file::read(file, MAX_FILE).map_err(unreadable)?;
    let (absolute, here) =
        (std::path::absolute(file).map_err(unreadable)?, std::env::current_dir().map_err(unreadable)?);
    let environment = |name: &str| std::env::var(name).ok();
    parse_list(&text, project_of(&absolute), &here, &environment)
        .map_err(|problem| problem.with_prefix(format_args!("{}:", file.display())))
}

/// The project that a file belongs to, if it is not one of the user's own.
fn project_of(file: &Path) -> Option<&Path> {
    let folder = file.parent()?;
    if [".vscode", ".cursor", ".devcontainer"].iter().any(|name| folder.ends_with(name)) {
        return folder.parent().filter(|project| dirs::home_dir().as_deref() != Some(*project));
    }
    (file.ends_with(".mcp.json") || file.extension()? == "code-workspace").then_some(folder)
}

/// Without a `project`, the folder `here` stands in for one.
pub(crate) fn parse_list(
    text: &str,
    project: Option<&Path>,
    here: &Path,
    environment: &dyn Fn(&str) -> Option<String>,
) -> Result<List, Problem> {
    let root: Value = jsonc_parser::parse_to_serde_value(text, &Default::default()).map_err(|error| {
        // The parser's messages quote nothing from the file.
        Problem::config(format_args!("it is not valid JSON: {error}"))
    })?;
    let (mut found, mut inputs, mut other_projects) = (Map::new(), BTreeMap::new(), Vec::new());
    for place in PLACES {
        found.extend(servers_at(&root, place));
        inputs.extend(defaults(root.pointer(&place.replace("servers", "inputs"))));
    }
    let mut of_this_project = Map::new();
    for (folder, settings) in root["projects"].as_object().into_iter().flatten() {
        match servers_at(settings, "/mcpServers") {
            servers if Path::new(folder) == here => of_this_project = servers,
            servers => other_projects.extend((!servers.is_empty()).then(|| folder.clone())),
        }
    }
    found.extend(of_this_project.clone());
    if found.is_empty() && other_projects.is_empty() {
        return Err(Problem::config("it lists no servers")
            .with_help("they are under `mcpServers`, or `servers` for VS Code"));
    } else if found.len() > MAX_SERVERS {
        return Err(Problem::config(format_args!("it lists more than {MAX_SERVERS} servers")));
    }
    let mut entries = Vec::<Entry>::new();
    for (given, entry) in &found {
        let name = unused_name(given, &entries);
        let workspace = project.unwrap_or(here);
        let scope = Scope { server: &name, workspace, inputs: &inputs, environment, wanted: BTreeMap::new() };
        let server = Server::parse(entry, scope, project.is_some() || of_this_project.contains_key(given));
        entries.push(Entry { name, server });
    }
    Ok(List { entries, other_projects })
}

fn servers_at(root: &Value, place: &str) -> Map<String, Value> {
    root.pointer(place).and_then(Value::as_object).cloned().unwrap_or_default()
}

fn defaults(inputs: Option<&Value>) -> impl Iterator<Item = (String, String)> {
    let shown =
        inputs.and_then(Value::as_array).into_iter().flatten().filter(|input| input["password"] != true);
    shown.filter_map(|input| Some((input["id"].as_str()?.to_owned(), input["default"].as_str()?.to_owned())))
}

/// `GitHub Tools` gives `github-tools`.
fn unused_name(given: &str, entries: &[Entry]) -> String {
    let words = given.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty());
    let name =
        String::from_iter(Vec::from_iter(words).join("-").trim_start_matches(['_', '-']).chars().take(40));
    let name = if name.is_empty() { "server".to_owned() } else { name.to_lowercase() };
    numbered_if_taken(name, '-', |name| entries.iter().any(|entry| entry.name == name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sections(text: &str, project: Option<&str>) -> Vec<String> {
        let list = parse_list(text, project.map(Path::new), Path::new("/here"), &|_| None).unwrap();
        let show = |Entry { name, server }| server.map_or_else(|cause| cause, |server| server.section(&name));
        list.entries.into_iter().map(show).map(|text| text.replace("  # not sandboxed", "")).collect()
    }

    #[test]
    fn vs_codes_list_is_read_with_its_comments_commas_and_inputs() {
        let text = r#"// mine
        { "inputs": [{ "id": "key", "password": true, "default": "x" }, { "id": "team", "default": "docs" },],
          "servers": { /* two */
            "My Wiki": { "type": "http", "url": "https://a.test/${input:team}", "headers": { "X": "${input:key}" }, },
            "my.wiki": { "command": "./run", "args": ["--port", 80], "env": { "A": 1, "B": null } } } }"#;
        assert_eq!(
            sections(text, Some("/app")),
            [
                "[mcp.my-wiki]\nurl = \"https://a.test/docs\"\nheaders = { X = { from_env = \"KEY\" } }",
                "[mcp.my-wiki-2]\ncommand = [\"/app/./run\", \"--port\", \"80\"]\ncwd = \"/app\"\nenv = { A = \"1\" }",
            ]
        );
    }

    #[test]
    fn claude_codes_file_gives_the_users_servers_and_this_projects() {
        let text = r#"{"mcpServers": {"a": {"command": "old"}, "b": {"command": "run 'x y' --token abc"}},
            "projects": {"/here": {"mcpServers": {"a": {"command": "new"}}}, "/there": {"mcpServers": {"c": {}}}, "/none": {}}}"#;
        assert_eq!(
            sections(text, None),
            [
                "[mcp.a]\ncommand = [\"new\"]\ncwd = \"/here\"",
                "[mcp.b]\ncommand = [\"run\", \"x y\", \"--token\", { from_env = \"B_TOKEN\" }]"
            ]
        );
        assert_eq!(parse_list(text, None, Path::new("/here"), &|_| None).unwrap().other_projects, ["/there"]);
    }

    #[test]
    fn a_short_flags_secret_is_found_and_a_servers_own_variable_is_left_to_it() {
        let text = r#"{"servers": {"a": {"command": "npx", "env": {"H": "Bearer x"},
            "args": ["-p", "a", "run", "-p", "80:80", "-p", "pw", "-u", "ann:pw", "--header", "Authorization:${H}"]}}}"#;
        let variable = |name| format!("{{ from_env = \"A_{name}\" }}");
        let (password, credentials) = (variable("PASSWORD"), variable("CREDENTIALS"));
        let arguments = format!(
            r#""-p", "a", "run", "-p", "80:80", "-p", {password}, "-u", {credentials}, "--header", "Authorization:${{H}}"]"#
        );
        assert!(sections(text, None)[0].contains(&arguments), "{:?}", sections(text, None));
    }

    #[test]
    fn an_entry_that_cannot_be_imported_says_why() {
        for (entry, cause) in [
            (r#"{"command": "a", "disabled": true}"#, "disabled"),
            (r#"{"type": "sse", "url": "https://a.test"}"#, "SSE"),
            (r#"{"command": "toolcrib", "args": ["serve"]}"#, "itself"),
            (r#"{"command": "${config:python}"}"#, "not known"),
            (r#"{"command": "a", "args": "b"}"#, "not a list"),
            (r#"{"command": "a", "envFile": "absent.env"}"#, "absent.env"),
            (r#"{"command": " "}"#, "no `command`"),
            ("7", "not an object"),
            ("{}", "no `command`"),
        ] {
            let found = sections(&format!(r#"{{"mcp": {{"servers": {{"a": {entry}}}}}}}"#), None);
            assert!(found[0].contains(cause), "{found:?}");
        }
    }
}
