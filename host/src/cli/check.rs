//! The `check` subcommand.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use toolcrib::storage::Database;
use toolcrib::{AnyTool, Applied, Config, Need, Plugin, Problem, ProblemKind, Registry, Value};

use crate::load::with_tools;
use crate::terminal::field;
use crate::{exit, needs, terminal};

pub async fn check(config: Config, files: Vec<PathBuf>) -> Result<ExitCode> {
    let config = config.precompiled_only(false).on_event(terminal::show_progress);
    let config = if files.is_empty() { config } else { config.plugin_files(files) };
    let cache = config.places()?.cache_dir;
    let server = config.open_database().ok().filter(|database| database.is_server());
    with_tools(config.clone(), async |registry, applied| {
        // A server does not read the keys under [sources], so loading has not checked them.
        config.installer()?;
        report_all(registry, applied, cache.as_deref(), server).await
    })
    .await
}

async fn report_all(
    registry: &Registry,
    applied: &Applied,
    cache: Option<&Path>,
    database: Option<Database>,
) -> Result<ExitCode> {
    let mut problems = applied.problems();
    for plugin in applied.plugins() {
        match plugin.prepare().await {
            Ok(()) => {
                terminal::print(&report(&plugin))?;
                problems
                    .extend(cache.filter(|_| !plugin.is_cached()).map(|cache| not_cached(&plugin, cache)));
            }
            Err(problem) => problems.push(problem),
        }
    }
    let mut servers = BTreeMap::<_, Vec<_>>::new();
    for tool in registry.tools().into_iter().filter(|tool| !tool.is_sandboxed() && tool.provider().is_some())
    {
        servers.entry(tool.provider().unwrap_or_default().to_owned()).or_default().push(tool);
    }
    for (id, tools) in &servers {
        terminal::print(&format!(
            "ok {id} (an MCP server, not sandboxed)\n{}",
            field("tools", [names(tools)])
        ))?;
    }
    if let Some(database) = database {
        match database.check().await {
            Ok(()) => terminal::print(&format!("ok {database}"))?,
            Err(problem) => problems.push(problem),
        }
    }
    report_access(registry)?;
    applied.warnings().iter().for_each(|warning| terminal::warning(&format!("{warning:#}")));
    // The library logs a server's problems as warnings, so they may have been shown already.
    let log_shows_warnings = tracing::enabled!(target: "toolcrib", tracing::Level::WARN);
    let not_logged =
        problems.iter().filter(|problem| !(log_shows_warnings && problem.kind() == ProblemKind::Mcp));
    not_logged.for_each(|problem| terminal::error(&format!("{problem:#}")));
    Ok(exit::status(problems.is_empty()))
}

fn report_access(registry: &Registry) -> Result<()> {
    let mut tools = registry.tools();
    for tool in &tools {
        for name in registry.unsupplied_arguments(tool.name()) {
            terminal::warning(&format!(
                "nothing supplies the hidden argument `{name}` of tool `{}`, so its calls fail unless a program does\n  help: give it a value under the tool's `arguments`, or take it `from_user` and configure users",
                tool.name()
            ));
        }
    }
    tools.retain(|tool| registry.needs_approval(tool.name(), &Value::Null));
    if tools.is_empty() { Ok(()) } else { terminal::print(&format!("needs approval: {}", names(&tools))) }
}

/// A server with `precompiled_only` could not load such a plugin.
fn not_cached(plugin: &Plugin, cache: &Path) -> Problem {
    let message =
        format_args!("plugin `{}` could not be stored in the compile cache {}", plugin.id(), cache.display());
    Problem::new(ProblemKind::System, message)
        .with_help("make the directory writable, free some space, or raise `cache_size`")
}

fn report(plugin: &Plugin) -> String {
    let grants = plugin.grants();
    let access = |dir: &toolcrib::Dir| if dir.is_writable() { "writable" } else { "read-only" };
    let hosts = grants.hosts().iter().map(|host| format!("host {host}"));
    let dirs = grants.dirs().iter().map(|dir| {
        let host = if dir.is_per_user() { dir.host().join("<user>") } else { dir.host().to_owned() };
        let except = if dir.excluded().is_empty() { "" } else { ", except " };
        format!(
            "directory {} as {}, {}{except}{}",
            host.display(),
            dir.guest(),
            access(dir),
            dir.excluded().join(", ")
        )
    });
    let secrets = grants.secrets().iter().map(|secret| match secret.name_for_users() {
        Some(name) => format!("each user's secret {name} for {}", secret.host()),
        None => format!("a secret for {}", secret.host()),
    });
    let variables = grants.env_names().map(|name| format!("variable {name}"));
    let calls = grants.calls().map(|entry| format!("calls to {entry}"));
    let mut report = format!("ok {}\n", plugin.id());
    report += &field("tools", [names(plugin.tools())]);
    report += &field("sha256", [plugin.sha256()]);
    report += &field("imports", imports(plugin));
    report +=
        &field("asks for", Need::section(plugin.id(), &plugin.needs()).lines().skip(1).map(str::to_owned));
    report += &field("has", hosts.chain(dirs).chain(secrets).chain(variables).chain(calls));
    report + &needs::how_to_grant(plugin.id(), &plugin.unmet_needs(), &[], "the rest")
}

fn names(tools: &[AnyTool]) -> String {
    tools.iter().map(AnyTool::name).collect::<Vec<_>>().join(", ")
}

/// The imports without their versions, with one line for each package.
fn imports(plugin: &Plugin) -> impl Iterator<Item = String> {
    let mut packages = BTreeMap::<_, Vec<_>>::new();
    for import in plugin.imports() {
        let name = import.split('@').next().unwrap_or(import);
        packages.entry(name.split('/').next()).or_default().push(name);
    }
    packages.into_values().map(|interfaces| interfaces.join(", "))
}
