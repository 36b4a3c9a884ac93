//! Builds CPython with the SDK already imported, once for all projects. componentize-py does that, and
//! takes many seconds, because it compiles the interpreter in order to run it.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::fuse::fuse;
use super::importer::{IMPORT_PROJECT, importer, needed_exports};
use super::native::SUFFIX;
use super::pip::{self, COMPONENTIZE_PY, INSTALL_PYTHON};
use crate::job::Job;
use crate::{assets, files, sources};

pub const SDK: &str = "guest-sdk/python";
/// Raise this when the same inputs would give another interpreter.
const FORMAT: u32 = 1;

/// The folder that has it (0 for the project, 1 for the packages), its path in that folder, and its content.
type NativeLibrary = (usize, PathBuf, Vec<u8>);

/// A folder among the build tools.
pub struct Interpreter(PathBuf);

impl Interpreter {
    /// Returns the interpreter for a project whose dependencies are in `packages`.
    pub fn get(job: &Job, packages: &Path) -> Result<Interpreter> {
        let mut version = DefaultHasher::new();
        (FORMAT, COMPONENTIZE_PY, IMPORT_PROJECT).hash(&mut version);
        assets::under(SDK).chain(assets::under("wit")).for_each(|file| file.hash(&mut version));
        let mut libraries = Vec::new();
        for (position, folder) in [job.project, packages].into_iter().enumerate() {
            for file in sources::files(folder).filter(|file| file.to_string_lossy().ends_with(SUFFIX)) {
                libraries.push((position, file.strip_prefix(folder)?.to_owned(), files::read(&file)?));
            }
        }
        libraries.hash(&mut version);
        let name = format!("python-{:016x}", version.finish());
        job.installed(&name, |folder| build(job, &Interpreter(folder.to_owned()), &libraries))
            .map(Interpreter)
    }

    /// What tells it from an interpreter with another SDK or other native code.
    pub fn name(&self) -> String {
        self.0.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn component(&self) -> PathBuf {
        self.0.join("interpreter.wasm")
    }

    /// The same, as a plugin that imports a project. See [`importer`].
    pub fn importer(&self) -> PathBuf {
        self.0.join("importer.wasm")
    }

    /// The SDK's `snapshot.py` copies it here, since componentize-py unpacks it only while it runs.
    pub fn standard_library(&self) -> PathBuf {
        self.0.join("standard-library")
    }
}

fn build(job: &Job, interpreter: &Interpreter, libraries: &[NativeLibrary]) -> Result<()> {
    let programs = pip::install_componentizer(job)?;
    // componentize-py links every library below a folder, and the packages are inside the project's. Given
    // the real folders, it would link each of theirs twice, and the two copies would call each other.
    let folders = [tempfile::tempdir()?, tempfile::tempdir()?];
    for (position, path, wasm) in libraries {
        files::write(&folders[*position].path().join(path), wasm)?;
    }
    let [project, packages] = [folders[0].path(), folders[1].path()];

    let mut command = job.command(programs.join("componentize-py"));
    command.args(["--quiet", "--world", "toolset-plugin", "--wit-path"]).arg(job.work_dir.join("wit"));
    command.args(["componentize", "toolcrib._component.entry", "--output"]).arg(interpreter.component());
    // It mounts them as `/0` to `/3`, and the SDK's `mounts.py` relies on this order.
    for folder in [&job.work_dir.join(SDK), project, &interpreter.0, packages] {
        command.arg("--python-path").arg(folder);
    }
    // Without a virtual environment, it would search the user's global packages too.
    command.env("VIRTUAL_ENV", programs.parent().unwrap_or(&programs));
    job.run("building the Python interpreter (once)", &mut command, INSTALL_PYTHON)?;

    // The libraries ran with this folder open to them, and a link would lead the next steps out of it.
    refuse_links(&interpreter.0)?;

    let unexpected = "componentize-py made an unexpected component";
    let mut component = files::read(&interpreter.component())?;
    // Fused with native libraries, CPython would be compiled and held in memory again for each set of them.
    if libraries.is_empty() {
        component = fuse(&component, &needed_exports()?).context(unexpected)?;
        files::write(&interpreter.component(), &component)?;
    }
    files::write(&interpreter.importer(), importer(&component).context(unexpected)?)
}

fn refuse_links(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let path = entry?.path();
        ensure!(!path.is_symlink(), "a native library made the link {}", path.display());
        if path.is_dir() {
            refuse_links(&path)?;
        }
    }
    Ok(())
}
