//! A plugin project: finding one, creating one, and compiling one.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::job::{Host, Job};
use crate::server::{self, Language, Package, Server, ServerOptions, Source};
use crate::sources::{self, Sources};
use crate::toolchain::{Built, Toolchain};
use crate::{assets, files, go, js, python, rust};

/// A project's folder for the SDK and intermediate files. Git ignores it, and each build restores it.
const WORK_DIR: &str = ".toolcrib";

const TOOLCHAINS: [&Toolchain; 4] = [&rust::TOOLCHAIN, &go::TOOLCHAIN, &js::TOOLCHAIN, &python::TOOLCHAIN];

/// Source code that compiles to one plugin.
pub struct Project {
    /// The folder's absolute path. A package from a registry has none.
    pub folder: Option<PathBuf>,
    /// The plugin's name, which at first is the folder's or the package's.
    pub name: String,
    toolchain: &'static Toolchain,
    server: Option<Server>,
}

impl Project {
    /// Returns the project in `folder`, if it is one.
    ///
    /// # Errors
    ///
    /// If the folder cannot be read.
    pub fn find(folder: &Path) -> Result<Option<Project>> {
        let folder = absolute(folder)?;
        let is_here =
            |toolchain: &&Toolchain| toolchain.markers.iter().any(|file| folder.join(file).is_file());
        let Some(toolchain) = TOOLCHAINS.into_iter().find(is_here) else { return Ok(None) };
        if rust::is_only_a_workspace(&folder) {
            return Ok(None);
        }
        Ok(Some(Project { name: folder_name(&folder)?, folder: Some(folder), toolchain, server: None }))
    }

    /// Returns the MCP server that `source` names, if it does: `pypi:NAME`, `npm:NAME`, or a folder.
    ///
    /// # Errors
    ///
    /// If a package's name is malformed, or the folder cannot be read.
    pub fn server(source: &Path, options: &ServerOptions) -> Result<Option<Project>> {
        let (name, folder, server) = if source.is_dir() {
            let folder = absolute(source)?;
            let Some(server) = Server::in_folder(&folder, options) else { return Ok(None) };
            (folder_name(&folder)?, Some(folder), server)
        } else if let Some((package, language)) = source.to_str().and_then(Package::parse).transpose()? {
            let name = package.plugin_name();
            (name, None, Server { source: Source::Package(package), options: options.clone(), language })
        } else {
            return Ok(None);
        };
        let toolchain = match server.language {
            Language::Python => &python::TOOLCHAIN,
            Language::JavaScript => &js::TOOLCHAIN,
        };
        Ok(Some(Project { folder, name, toolchain, server: Some(server) }))
    }

    /// Whether it is an existing MCP server.
    pub fn is_server(&self) -> bool {
        self.server.is_some()
    }

    /// Returns the project in `folder`, or else the projects directly below it.
    ///
    /// # Errors
    ///
    /// If a project's absolute path cannot be found. A folder that cannot be listed has no projects.
    pub fn find_all(folder: &Path) -> Result<Vec<Project>> {
        if !folder.is_dir() {
            return Ok(Vec::new());
        }
        if let Some(project) = Project::find(folder)? {
            return Ok(vec![project]);
        }
        let mut folders: Vec<_> =
            sources::entries(folder).filter(|path| path.is_dir() && !rust::is_only_a_library(path)).collect();
        folders.sort();
        folders.iter().filter_map(|folder| Project::find(folder).transpose()).collect()
    }

    /// The files that make a folder a project, for messages.
    pub fn markers() -> String {
        TOOLCHAINS.iter().flat_map(|toolchain| toolchain.markers).copied().collect::<Vec<_>>().join(", ")
    }

    /// Creates a project from the template for `language`: `rust`, `go`, `js`, `ts` or `python`.
    ///
    /// # Errors
    ///
    /// If the folder cannot be written, or already contains a project or any of the template's files.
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
            bail!("{} already contains a project\n  help: name a new or empty folder", folder.display());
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
        project.write_sdk(folder)?;
        Ok(project)
    }

    /// Compiles the project. Build tools are installed under `tools` on first use.
    ///
    /// # Errors
    ///
    /// If a program is missing or fails. The error contains the compiler's own message.
    pub fn compile(&self, tools: &Path, host: &dyn Host) -> Result<Built> {
        let Some(server) = &self.server else { return self.run(self.toolchain.compile, tools, host) };
        let compile = match server.language {
            Language::Python => python::server::compile,
            Language::JavaScript => js::server::compile,
        };
        let description = server.description(&self.name, host);
        self.run(|job| compile(job, server, &description), tools, host)
    }

    /// Returns the command that runs the project's tests natively, after a build. It has not been started.
    ///
    /// # Errors
    ///
    /// If what the tests need cannot be installed.
    pub fn test_runner(&self, tools: &Path, host: &dyn Host) -> Result<Command> {
        self.run(self.toolchain.test_runner, tools, host)
    }

    fn run<T>(&self, work: impl FnOnce(&Job) -> Result<T>, tools: &Path, host: &dyn Host) -> Result<T> {
        let temporary;
        let project = match (&self.folder, &self.server) {
            (Some(folder), None) => folder.clone(),
            _ => {
                temporary = server::temporary_folder()?;
                temporary.path().join("project")
            }
        };
        self.write_sdk(&project)?;
        work(&Job { project: &project, work_dir: &project.join(WORK_DIR), tools, host })
    }

    /// Puts the project's compiled `component` in a plugin folder, and returns the file's path.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn install(&self, component: &[u8], plugin_dir: &Path) -> Result<PathBuf> {
        let path = plugin_dir.join(format!("{}.wasm", self.name));
        files::write_atomically(plugin_dir, &path, component)?;
        Ok(path)
    }

    /// Lists the source files as they are now.
    pub fn sources(&self) -> Sources {
        self.folder.as_deref().map(Sources::of).unwrap_or_default()
    }

    fn write_sdk(&self, project: &Path) -> Result<()> {
        let work_dir = project.join(WORK_DIR);
        for part in self.toolchain.sdk {
            assets::sync(part, &work_dir.join(part))?;
        }
        files::write(&work_dir.join(".gitignore"), "*\n")
    }
}

fn absolute(folder: &Path) -> Result<PathBuf> {
    let unreadable = || format!("cannot read {}", folder.display());
    let path = std::path::absolute(folder).with_context(unreadable)?;
    // A link keeps the name that the user gave. Only a path that ends in `..` has no name of its own.
    let resolved = fs::canonicalize(&path).with_context(unreadable)?;
    Ok(if path.file_name().is_some() { path } else { resolved })
}

fn folder_name(folder: &Path) -> Result<String> {
    let name =
        folder.file_name().with_context(|| format!("{} has no name to give a plugin", folder.display()))?;
    Ok(name.to_string_lossy().into_owned())
}

/// Returns a package name that Cargo, Go, npm and Python all accept. Its suffix stops it from being a
/// keyword, or the name of one of the project's dependencies.
fn package_name(folder: &str) -> String {
    let words = folder.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.chain(["plugin"]).collect::<Vec<_>>().join("-").to_ascii_lowercase();
    if name.starts_with(|c: char| c.is_ascii_digit()) { format!("my-{name}") } else { name }
}

#[cfg(test)]
mod tests {
    use super::package_name;

    #[test]
    fn any_folder_name_gives_a_valid_package_name() {
        assert_eq!(
            ["My Tools_v2", "3d", "fn", "天気"].map(package_name),
            ["my-tools-v2-plugin", "my-3d-plugin", "fn-plugin", "plugin"]
        );
    }
}
