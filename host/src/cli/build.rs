//! The `new` and `build` subcommands. The crate `toolcrib-builder` does the work.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::ValueEnum;
use toolcrib::{AnyTool, Config, PluginSettings, Sandbox};
use toolcrib_builder::Project;

use crate::exit::{self, usage_error};
use crate::flags::Language;
use crate::terminal;

/// How often `--watch` checks a project's source. It polls, because file notifications would also come
/// from all the build output.
const WATCH_INTERVAL: Duration = Duration::from_millis(250);

pub fn new(path: &Path, language: Language) -> Result<ExitCode> {
    let language = language.to_possible_value().context("a language has no name")?;
    Project::create(path, language.get_name())?;
    let path = path.display().to_string();
    let needs_no_quotes = path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    let path = if needs_no_quotes { path } else { format!("'{}'", path.replace('\'', r"'\''")) };
    terminal::note(&format!(
        "created {path}; next:\n  toolcrib build {path}\n  toolcrib call greet '{{\"name\": \"Ada\"}}'"
    ));
    Ok(ExitCode::SUCCESS)
}

struct Builder {
    dir: PathBuf,
    /// Where build tools are installed.
    tools: PathBuf,
    sandbox: Sandbox,
}

pub async fn build(config: Config, paths: Vec<PathBuf>, watch: bool) -> Result<ExitCode> {
    let places = config.places()?;
    let projects = projects(&paths, &places.dir)?;
    let cache = places
        .cache_dir
        .ok_or_else(|| usage_error("there is no cache directory").with_help("name one with --cache-dir"))?;
    let tools = std::path::absolute(cache.join("tools"))?;
    let builder =
        Builder { dir: places.dir, tools, sandbox: config.precompiled_only(false).build_sandbox()? };

    let mut built_from = vec![None; projects.len()];
    loop {
        let mut all_succeeded = true;
        for (project, built_from) in projects.iter().zip(&mut built_from) {
            // Taken before the build, so that a save during it is not missed.
            let sources = watch.then(|| project.sources());
            if watch && *built_from == sources {
                continue;
            }
            if let Err(error) = builder.build(project).await {
                terminal::error(&format!("{} did not build: {}", project.name, exit::explain(&error)));
                all_succeeded = false;
            }
            *built_from = sources;
        }
        if !watch {
            return Ok(exit::status(all_succeeded));
        }
        tokio::time::sleep(WATCH_INTERVAL).await;
    }
}

fn projects(paths: &[PathBuf], plugin_dir: &Path) -> Result<Vec<Arc<Project>>> {
    let default = [if Project::find(Path::new("."))?.is_some() { ".".into() } else { plugin_dir.to_owned() }];
    let mut projects = Vec::<Arc<Project>>::new();
    for path in if paths.is_empty() { &default } else { paths } {
        let found = Project::find_all(path)?;
        if found.is_empty() {
            let help =
                format!("start one with `toolcrib new`; a project contains one of {}", Project::markers());
            let cause = if path.exists() { "contains no plugin project" } else { "does not exist" };
            return Err(usage_error(format_args!("{} {cause}", path.display())).with_help(help).into());
        }
        for project in found {
            match projects.iter().find(|other| other.name.to_lowercase() == project.name.to_lowercase()) {
                Some(other) if other.folder == project.folder => {}
                Some(_) => {
                    return Err(usage_error(format_args!(
                        "two projects would both build {}.wasm",
                        project.name
                    ))
                    .into());
                }
                None => projects.push(project.into()),
            }
        }
    }
    Ok(projects)
}

impl Builder {
    async fn build(&self, project: &Arc<Project>) -> Result<()> {
        let step = Arc::new(Step { project: project.name.clone(), shown: Mutex::default() });
        let (to_compile, tools, progress) = (project.clone(), self.tools.clone(), step.clone());
        let component =
            tokio::task::spawn_blocking(move || to_compile.compile(&tools, &|name| progress.show(name)))
                .await??;
        step.show("checking that it loads");
        let plugin = self.sandbox.load(&project.name, component.clone(), &PluginSettings::new()).await?;
        drop(step);

        let file = project.install(&component, &self.dir)?;
        plugin.warnings().iter().for_each(|warning| terminal::warning(&format!("{warning:#}")));
        let tools: Vec<_> = plugin.tools().iter().map(AnyTool::name).collect();
        terminal::note(&format!(
            "built {} ({}): {}",
            file.display(),
            bytesize::ByteSize(component.len() as u64),
            tools.join(", ")
        ));
        Ok(())
    }
}

/// Shows a build's current step in the spinner, until it is dropped.
struct Step {
    project: String,
    shown: Mutex<String>,
}

impl Step {
    fn show(&self, name: &str) {
        let task = format!("{}: {name}", self.project);
        terminal::begin_task(&task);
        self.replace_shown(task);
    }

    fn replace_shown(&self, task: String) {
        let mut shown = self.shown.lock().unwrap_or_else(PoisonError::into_inner);
        terminal::end_task(&std::mem::replace(&mut *shown, task));
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        self.replace_shown(String::new());
    }
}
