//! Finds the projects that a command line names.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use toolcrib_builder::{Project, ServerOptions};

use crate::exit::usage_error;
use crate::flags::Build;

pub fn to_build(flags: &Build, plugin_dir: &Path) -> Result<Vec<Arc<Project>>> {
    let options = flags.one.server_options();
    let has_options = options != ServerOptions::default();
    let mut found = Vec::new();
    for source in &flags.sources {
        match Project::server(source, &options).map_err(|error| usage_error(format_args!("{error:#}")))? {
            Some(server) => found.push(server),
            None if found.iter().any(Project::is_server) && Project::find_all(source)?.is_empty() => {
                let problem = usage_error(format_args!("{} is not a project or a server", source.display()));
                return Err(problem
                    .with_help("if it is an argument for the server, put `--` before it")
                    .into());
            }
            None if has_options && source.exists() => {
                let problem = usage_error(format_args!(
                    "{} is not an MCP server in Python or JavaScript",
                    source.display()
                ));
                return Err(problem
                    .with_help("--entry, --env and arguments are only for such a server's folder")
                    .into());
            }
            None => found.extend(in_folder(source)?),
        }
    }
    if flags.sources.is_empty() {
        let here = Path::new(".");
        found = in_folder(if Project::find(here)?.is_some() { here } else { plugin_dir })?;
    }
    match (&mut found[..], &flags.one.name) {
        ([project], Some(name)) => project.name.clone_from(name),
        ([_, _, ..], name) if has_options || name.is_some() => {
            let problem = usage_error("--name, --entry, --env and arguments are for one plugin");
            return Err(problem
                .with_help("build each with a command of its own, and put a server's arguments after --")
                .into());
        }
        _ => {}
    }
    without_repeats(found)
}

/// The plugin project in `path`, or those directly below it.
pub fn in_folder(path: &Path) -> Result<Vec<Project>> {
    let found = Project::find_all(path)?;
    if found.is_empty() {
        let help = format!(
            "start one with `toolcrib new`; a project contains one of {}. For an MCP server, name its folder, \
             or write pypi:NAME or npm:NAME",
            Project::markers()
        );
        let cause = if path.exists() { "contains no plugin project" } else { "does not exist" };
        return Err(usage_error(format_args!("{} {cause}", path.display())).with_help(help).into());
    }
    Ok(found)
}

fn without_repeats(found: Vec<Project>) -> Result<Vec<Arc<Project>>> {
    let mut projects = Vec::<Arc<Project>>::new();
    for project in found {
        match projects.iter().find(|other| other.name.to_lowercase() == project.name.to_lowercase()) {
            Some(other) if other.folder.is_some() && other.folder == project.folder => {}
            Some(_) => {
                return Err(
                    usage_error(format_args!("two projects would both build {}.wasm", project.name)).into()
                );
            }
            None => projects.push(project.into()),
        }
    }
    Ok(projects)
}
