//! `new` and `build`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use clap::ValueEnum;
use toolcrib::{AnyTool, Config, PluginSettings, Sandbox};

use crate::flags::Language;
use crate::project::Project;
use crate::{explained, misuse, status, terminal};

/// How often `--watch` looks at a project's source. Events would also come from every build folder.
const WATCH_INTERVAL: Duration = Duration::from_millis(250);
const NOT_SOURCE: [&str; 4] = ["target", "node_modules", "__pycache__", "venv"];

pub fn new(path: &Path, language: Language) -> Result<ExitCode> {
    let language = language.to_possible_value().context("a language has no name")?;
    Project::create(path, language.get_name())?;
    let path = path.display().to_string();
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    let path = if is_plain { path } else { format!("'{}'", path.replace('\'', r"'\''")) };
    terminal::note(&format!(
        "created {path}; next:\n  toolcrib build {path}\n  toolcrib call greet '{{\"name\": \"Ada\"}}'"
    ));
    Ok(ExitCode::SUCCESS)
}

struct Builder {
    dir: PathBuf,
    /// Where componentizers are installed.
    tools: PathBuf,
    sandbox: Sandbox,
}

pub async fn build(config: Config, paths: Vec<PathBuf>, watch: bool) -> Result<ExitCode> {
    let places = config.places()?;
    let projects = projects(&paths, &places.dir)?;
    let cache = places
        .cache_dir
        .ok_or_else(|| misuse("there is no cache directory").with_help("name one with --cache-dir"))?;
    let tools = std::path::absolute(cache.join("tools"))?;
    // A language that installs nothing can do without it, and one that does will say what failed.
    let _ = toolcrib::__private::create_private_dir(&tools);
    let builder =
        Builder { dir: places.dir, tools, sandbox: config.precompiled_only(false).build_sandbox()? };

    let mut built = vec![None; projects.len()];
    loop {
        let mut all_succeeded = true;
        for (project, built) in projects.iter().zip(&mut built) {
            // Taken before the build, so that a save during it is not missed.
            let source = watch.then(|| source_files(&project.folder));
            if !watch || *built != source {
                let outcome = builder.build(project).await;
                all_succeeded &= outcome
                    .inspect_err(|error| {
                        terminal::error(&format!("{} did not build: {}", project.name, explained(error)))
                    })
                    .is_ok();
                *built = source;
            }
        }
        if !watch {
            return Ok(status(all_succeeded));
        }
        tokio::time::sleep(WATCH_INTERVAL).await;
    }
}

fn projects(paths: &[PathBuf], plugin_dir: &Path) -> Result<Vec<Arc<Project>>> {
    let default = [if Project::find(Path::new("."))?.is_some() { ".".into() } else { plugin_dir.to_owned() }];
    let mut projects = Vec::<Arc<Project>>::new();
    for path in if paths.is_empty() { &default } else { paths } {
        let found = projects_in(path)?;
        if found.is_empty() {
            let help =
                format!("start one with `toolcrib new`; a project holds one of {}", Project::markers());
            return Err(misuse(format_args!("{} holds no plugin project", path.display()))
                .with_help(help)
                .into());
        }
        for project in found {
            match projects.iter().find(|other| other.name.to_lowercase() == project.name.to_lowercase()) {
                Some(other) if other.folder == project.folder => {}
                Some(_) => {
                    return Err(
                        misuse(format_args!("two projects would both build {}.wasm", project.name)).into()
                    );
                }
                None => projects.push(project.into()),
            }
        }
    }
    Ok(projects)
}

/// The project in `folder`, or else those directly below it.
fn projects_in(folder: &Path) -> Result<Vec<Project>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    if let Some(project) = Project::find(folder)? {
        return Ok(vec![project]);
    }
    let mut folders: Vec<_> = visible_entries(folder).filter(|path| path.is_dir()).collect();
    folders.sort();
    folders.iter().filter_map(|folder| Project::find(folder).transpose()).collect()
}

fn visible_entries(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_source = |entry: &fs::DirEntry| {
        entry.file_name().to_str().is_some_and(|name| !name.starts_with('.') && !NOT_SOURCE.contains(&name))
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter(is_source).map(|entry| entry.path())
}

/// Each source file with its time and size. What a build itself writes is left out.
fn source_files(folder: &Path) -> Vec<(PathBuf, Option<SystemTime>, u64)> {
    let mut files = Vec::new();
    for path in visible_entries(folder) {
        let is_output = path.extension().is_some_and(|end| end == "wasm" || end == "lock")
            || path.ends_with("package-lock.json");
        match path.metadata() {
            Ok(metadata) if metadata.is_dir() && !path.is_symlink() => files.extend(source_files(&path)),
            Ok(metadata) if metadata.is_file() && !is_output => {
                files.push((path, metadata.modified().ok(), metadata.len()))
            }
            _ => {}
        }
    }
    files.sort();
    files
}

impl Builder {
    async fn build(&self, project: &Arc<Project>) -> Result<()> {
        let step = Arc::new(Step { project: project.name.clone(), shown: Mutex::default() });
        let (compiled, tools, progress) = (project.clone(), self.tools.clone(), step.clone());
        let component =
            tokio::task::spawn_blocking(move || compiled.compile(&tools, &|name| progress.show(name)))
                .await??;
        step.show("checking that it loads");
        let plugin = self.sandbox.load(&project.name, component.clone(), &PluginSettings::new()).await?;
        drop(step);

        let file = self.dir.join(format!("{}.wasm", project.name));
        install(&self.dir, &file, &component).with_context(|| format!("cannot write {}", file.display()))?;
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

/// By a rename, so that a watching host never sees half a file.
fn install(dir: &Path, file: &Path, component: &[u8]) -> std::io::Result<()> {
    fs::create_dir_all(dir)?;
    let builder = &mut tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut partial = builder.tempfile_in(dir)?;
    partial.write_all(component)?;
    partial.persist(file).map(drop).map_err(Into::into)
}

/// The step of a build that the spinner shows.
struct Step {
    project: String,
    shown: Mutex<String>,
}

impl Step {
    fn show(&self, name: &str) {
        let task = format!("{}: {name}", self.project);
        terminal::begin(&task);
        if let Ok(mut shown) = self.shown.lock() {
            terminal::end(&std::mem::replace(&mut *shown, task));
        }
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        self.shown.get_mut().iter().for_each(|task| terminal::end(task));
    }
}
