//! Plugin projects: starting one, and compiling one to a component. One file per language says how.

mod assets;
mod go;
mod job;
mod js;
mod python;
mod rust;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use job::Job;

/// A project's folder for the SDK and for intermediate files. Git ignores it, and `build` restores it.
const PRIVATE: &str = ".toolcrib";

/// How one language's projects are recognised and compiled.
struct Toolchain {
    /// A project holds at least one of these files.
    markers: &'static [&'static str],
    /// The folders of `assets/` that go into the project's private folder.
    sdk: &'static [&'static str],
    /// Returns the component.
    compile: fn(&Job) -> Result<Vec<u8>>,
}

const TOOLCHAINS: [&Toolchain; 4] = [&rust::TOOLCHAIN, &go::TOOLCHAIN, &js::TOOLCHAIN, &python::TOOLCHAIN];

/// A folder of source that builds to one plugin.
pub struct Project {
    pub folder: PathBuf,
    /// The folder's name, and so the plugin's.
    pub name: String,
    toolchain: &'static Toolchain,
}

impl Project {
    /// The project in `folder`, if it holds one.
    pub fn find(folder: &Path) -> Result<Option<Project>> {
        let folder = absolute(folder)?;
        let is_here =
            |toolchain: &&Toolchain| toolchain.markers.iter().any(|file| folder.join(file).is_file());
        let Some(toolchain) = TOOLCHAINS.into_iter().find(is_here) else { return Ok(None) };
        if rust::is_only_a_workspace(&folder) {
            return Ok(None);
        }
        Ok(Some(Project { name: folder_name(&folder)?, folder, toolchain }))
    }

    /// The files that make a folder a project, for messages.
    pub fn markers() -> String {
        TOOLCHAINS.iter().flat_map(|toolchain| toolchain.markers).copied().collect::<Vec<_>>().join(", ")
    }

    /// Writes a new project from the template for `language`, unless any of its files exists.
    pub fn create(folder: &Path, language: &str) -> Result<Project> {
        let template: Vec<_> = assets::under(&format!("templates/{language}")).collect();
        if let Some((taken, _)) =
            template.iter().find(|(file, _)| folder.join(file).symlink_metadata().is_ok())
        {
            bail!(
                "{} exists, so nothing was written\n  help: name a new or empty folder",
                folder.join(taken).display()
            );
        }
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        if Project::find(folder)?.is_some() {
            bail!("{} already holds a project\n  help: name a new or empty folder", folder.display());
        }
        let name = package_name(&folder_name(&absolute(folder)?)?);
        for (file, content) in template {
            let path = folder.join(file);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            let content = String::from_utf8_lossy(content).replace("{{name}}", &name);
            fs::File::create_new(&path)
                .and_then(|mut file| file.write_all(content.as_bytes()))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let project = Project::find(folder)?.context("the template is not a project")?;
        project.write_sdk()?;
        Ok(project)
    }

    /// Compiles the project. Componentizers are installed under `tools` on first use, and
    /// `progress` hears of each step.
    pub fn compile(&self, tools: &Path, progress: &dyn Fn(&str)) -> Result<Vec<u8>> {
        self.write_sdk()?;
        let private = self.folder.join(PRIVATE);
        (self.toolchain.compile)(&Job { project: &self.folder, private: &private, tools, progress })
    }

    fn write_sdk(&self) -> Result<()> {
        let private = self.folder.join(PRIVATE);
        self.toolchain.sdk.iter().try_for_each(|part| assets::sync(part, &private.join(part)))?;
        assets::write_if_changed(&private.join(".gitignore"), b"*\n")
    }
}

fn absolute(folder: &Path) -> Result<PathBuf> {
    let unreadable = || format!("cannot read {}", folder.display());
    let path = std::path::absolute(folder).with_context(unreadable)?;
    // Only a path that ends in `..` needs resolving; any other keeps the name that the user gave.
    let resolved = fs::canonicalize(&path).with_context(unreadable)?;
    Ok(if path.file_name().is_some() { path } else { resolved })
}

fn folder_name(folder: &Path) -> Result<String> {
    let name =
        folder.file_name().with_context(|| format!("{} has no name to give a plugin", folder.display()))?;
    Ok(name.to_string_lossy().into_owned())
}

/// A name that Cargo, Go, npm and Python all accept. The suffix keeps it clear of keywords and
/// of the project's own dependencies.
fn package_name(folder: &str) -> String {
    let words = folder.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.chain(["plugin"]).collect::<Vec<_>>().join("-").to_ascii_lowercase();
    if name.starts_with(|c: char| c.is_ascii_digit()) { format!("my-{name}") } else { name }
}
