//! The `new` and `build` subcommands. The crate `toolcrib-builder` does the work.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Output};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use tokio_util::task::AbortOnDropHandle;
use toolcrib::{AnyTool, Config, Need, Plugin, PluginSettings, Sandbox};
use toolcrib_builder::{Built, Host, Project};

use crate::build_host::BuildHost;
use crate::exit::{self, usage_error};
use crate::flags::{Build, Language};
use crate::{projects, terminal};

/// How often `--watch` checks a project's source. It polls, because file notifications would also come
/// from all the build output.
const WATCH_INTERVAL: Duration = Duration::from_millis(30);

pub fn new(path: &Path, language: Language) -> Result<ExitCode> {
    let language = language.to_possible_value().context("a language has no name")?;
    Project::create(path, language.get_name())?;
    let path = path.display().to_string();
    let needs_no_quotes = path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    let path = if needs_no_quotes { path } else { format!("'{}'", path.replace('\'', r"'\''")) };
    terminal::advice(&format!(
        "created {path}; next:\n  toolcrib build {path}\n  toolcrib call greet '{{\"name\": \"Ada\"}}'"
    ));
    Ok(ExitCode::SUCCESS)
}

pub struct Builder {
    dir: PathBuf,
    /// Where build tools are installed.
    tools: PathBuf,
    pub sandbox: Sandbox,
}

pub async fn build(config: Config, flags: Build) -> Result<ExitCode> {
    let projects = projects::to_build(&flags, &config.places()?.dir)?;
    let builder = Builder::new(config)?;
    for Project { name, .. } in projects.iter().map(Arc::as_ref) {
        if toolcrib::install::is_locked(&builder.dir, name)? {
            let problem = usage_error(format_args!("toolcrib.lock has another plugin named `{name}`"));
            return Err(problem
                .with_help(format!("choose a name with --name, or run `toolcrib remove {name}`"))
                .into());
        }
    }
    if flags.watch {
        builder.watch(&projects).await
    }
    Ok(exit::status(builder.build_all(&projects).await))
}

impl Builder {
    pub fn new(config: Config) -> Result<Builder> {
        let places = config.places()?;
        let cache = places.cache_dir.ok_or_else(|| {
            usage_error("there is no cache directory").with_help("name one with --cache-dir")
        })?;
        let tools = std::path::absolute(cache.join("tools"))?;
        Ok(Builder { dir: places.dir, tools, sandbox: config.precompiled_only(false).build_sandbox()? })
    }

    /// Installs what the project's tests need, and returns the command that runs them.
    pub async fn test_runner(&self, project: &Arc<Project>) -> Result<Command> {
        self.run(project, Project::test_runner).await
    }

    /// Builds every project once, and returns whether all succeeded.
    pub async fn build_all(&self, projects: &[Arc<Project>]) -> bool {
        let mut all_succeeded = true;
        for project in projects {
            let build = async {
                let Built { component, type_check, .. } = self.compile(project).await?;
                let (plugin, ()) =
                    tokio::try_join!(self.load(&project.name, &component[..]), check_types(type_check))?;
                self.install(project, &component, &plugin)
            };
            all_succeeded &= report(project, build.await).is_some();
        }
        all_succeeded
    }

    /// Builds each project whenever its source changes. Type errors do not hold back a plugin.
    async fn watch(&self, projects: &[Arc<Project>]) -> ! {
        let mut watched: Vec<_> = projects.iter().map(|project| (project, None, None)).collect();
        loop {
            let mut looking = Duration::ZERO;
            for (project, built_from, running_check) in &mut watched {
                // Taken before the build, so that a save during it is not missed.
                let (started, sources) = (Instant::now(), Some(project.sources()));
                looking += started.elapsed();
                if *built_from == sources {
                    continue;
                }
                *built_from = sources;
                // Dropping it stops the check of the previous version.
                drop(running_check.take());
                let build = async {
                    let Built { component, type_check, .. } = self.compile(project).await?;
                    let plugin = self.load(&project.name, &component[..]).await?;
                    self.install(project, &component, &plugin).map(|()| type_check)
                };
                let (type_check, name) = (report(project, build.await).flatten(), project.name.clone());
                *running_check = Some(AbortOnDropHandle::new(tokio::spawn(async move {
                    if let Err(error) = check_types(type_check).await {
                        terminal::error(&format!("{name} was built, but {error:#}"));
                    }
                })));
            }
            // For a very large project, this keeps the looking to a twentieth of the time.
            tokio::time::sleep(WATCH_INTERVAL.max(looking * 20)).await;
        }
    }

    pub async fn compile(&self, project: &Arc<Project>) -> Result<Built> {
        self.run(project, Project::compile).await
    }

    async fn run<T: Send + 'static>(
        &self,
        project: &Arc<Project>,
        work: fn(&Project, &Path, &dyn Host) -> Result<T>,
    ) -> Result<T> {
        let host = BuildHost::new(&project.name, &self.sandbox);
        let (project, tools) = (project.clone(), self.tools.clone());
        tokio::task::spawn_blocking(move || work(&project, &tools, &host)).await?
    }

    /// This also puts the plugin in the compile cache, where a server finds it.
    pub async fn load(&self, name: &str, component: impl Into<Vec<u8>>) -> Result<Plugin> {
        let task = terminal::Task::default();
        task.show(format!("{name}: checking that it loads"));
        Ok(self.sandbox.load(name, component, &PluginSettings::new()).await?)
    }

    fn install(&self, project: &Project, component: &[u8], plugin: &Plugin) -> Result<()> {
        let file = project.install(component, &self.dir)?;
        plugin.warnings().iter().for_each(|warning| terminal::warning(&format!("{warning:#}")));
        let tools: Vec<_> = plugin.tools().iter().map(AnyTool::name).collect();
        terminal::note(&format!(
            "built {} ({}): {}",
            file.display(),
            bytesize::ByteSize(component.len() as u64),
            tools.join(", ")
        ));
        // Nobody has told its operator what a server needs, as a plugin's author would.
        let needs = plugin.needs();
        if project.is_server() && !needs.is_empty() {
            let section = Need::section(&plugin.id().to_lowercase(), &needs).replace('\n', "\n    ");
            terminal::note(&format!("  It asks for this, in the file that --config names:\n    {section}"));
            if needs.iter().any(|need| matches!(need, Need::Secret { .. })) {
                terminal::note("  Make a call first: it logs the real host and header for each secret.");
            }
        }
        Ok(())
    }
}

async fn check_types(command: Option<Command>) -> Result<()> {
    let Some(command) = command else { return Ok(()) };
    let output = tokio::process::Command::from(command).kill_on_drop(true).output().await;
    let Output { status, stdout, stderr } = output.context("cannot check its types")?;
    let printed = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
    ensure!(status.success(), "checking types failed ({status}):\n{}", printed.trim_end());
    Ok(())
}

/// Prints the error of a build that failed.
fn report<T>(project: &Project, outcome: Result<T>) -> Option<T> {
    outcome
        .inspect_err(|error| {
            terminal::error(&format!("{} did not build: {}", project.name, exit::explain(error)))
        })
        .ok()
}
