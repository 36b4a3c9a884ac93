//! What every language's build needs: its folders, and ways to run and install programs.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use crate::files;

/// The maximum number of the SDK's notes that are shown from one build. The project's code can write them.
const MAX_NOTES: usize = 32;

/// One build of one project. Its paths are absolute.
pub struct Job<'a> {
    pub project: &'a Path,
    /// The project's `.toolcrib` folder, which contains the SDK and intermediate files.
    pub work_dir: &'a Path,
    /// Where build tools such as componentize-py are installed. All projects share it.
    pub tools: &'a Path,
    pub host: &'a dyn Host,
}

/// What a build needs from the program that runs it.
pub trait Host {
    /// Called with the name of each step as it starts.
    fn begin_step(&self, name: &str);

    /// Tells the author something that does not stop the build.
    fn note(&self, text: &str);

    /// Calls the only tool of `plugin` in a sandbox, with no arguments, and returns the content of its
    /// result's attachment.
    ///
    /// # Errors
    ///
    /// If the plugin does not load, or the call fails.
    fn run_plugin(&self, plugin: Vec<u8>, mounts: &[Mount]) -> Result<Vec<u8>>;
}

/// A folder that [`Host::run_plugin`] grants.
pub struct Mount {
    /// Where it is.
    pub host: PathBuf,
    /// The path under which the plugin sees it.
    pub guest: &'static str,
    /// Whether the plugin may change it.
    pub is_writable: bool,
}

impl Job<'_> {
    /// A command that runs in the project's folder.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.project).stdin(Stdio::null());
        command
    }

    /// Runs one step and returns its standard output. If it fails, the error contains the program's
    /// own message; if the program is missing, the error says `how_to_install`.
    pub fn run(&self, step: &str, command: &mut Command, how_to_install: &str) -> Result<String> {
        self.host.begin_step(step);
        let program = command.get_program().to_string_lossy().into_owned();
        let output = match command.output() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("`{program}` is not installed: {how_to_install}")
            }
            other => other.with_context(|| format!("cannot run `{program}`"))?,
        };
        let (stdout, stderr) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        if !output.status.success() {
            let message = if stderr.trim().is_empty() { &stdout } else { &stderr };
            bail!("{step} failed ({}):\n{}", output.status, message.trim_end());
        }
        Ok(stdout.into_owned())
    }

    /// Shows what the SDK has to say about the project, which is one note on each line.
    pub fn show_notes(&self, notes: &str) {
        notes.lines().filter(|note| !note.is_empty()).take(MAX_NOTES).for_each(|note| self.host.note(note));
    }

    /// Returns the folder of a build tool, and calls `install` to fill it the first time. `name` must
    /// include the tool's version.
    pub fn installed(&self, name: &str, install: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        self.installed_and_working(name, install, |_| Ok(()))
    }

    /// Like [`Job::installed`], for a tool that can be broken although its installer succeeded. A folder
    /// that fails `check` is installed again, and is deleted if it still fails.
    pub fn installed_and_working(
        &self,
        name: &str,
        install: impl FnOnce(&Path) -> Result<()>,
        check: impl Fn(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let unwritable = || format!("cannot install {name} in {}", self.tools.display());
        let mut tools = fs::DirBuilder::new();
        // The programs in it are run later, so no other user may write there.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut tools, 0o700);
        tools.recursive(true).create(self.tools).with_context(unwritable)?;
        // Held until the end, so that two builds do not install over each other.
        let lock = File::create(self.tools.join(format!("{name}.lock"))).with_context(unwritable)?;
        lock.lock().with_context(unwritable)?;

        let folder = self.tools.join(name);
        let complete = folder.join(".complete");
        if complete.exists() {
            if check(&folder).is_ok() {
                return Ok(folder);
            }
            // First, since emptying the folder can be interrupted.
            fs::remove_file(&complete).with_context(unwritable)?;
        }
        files::make_empty(&folder)?;
        if let Err(error) = install(&folder).and_then(|()| check(&folder)) {
            // This only frees the space, so its own failure must not hide the cause.
            fs::remove_dir_all(&folder).ok();
            return Err(error);
        }
        File::create(complete).with_context(unwritable)?;
        Ok(folder)
    }
}

#[cfg(test)]
mod tests {
    use anyhow::ensure;

    use super::*;

    struct Silent;

    impl Host for Silent {
        fn begin_step(&self, _: &str) {}
        fn note(&self, _: &str) {}
        fn run_plugin(&self, _: Vec<u8>, _: &[Mount]) -> Result<Vec<u8>> {
            bail!("no sandbox")
        }
    }

    fn job(tools: &Path) -> Job<'_> {
        Job { project: tools, work_dir: tools, tools, host: &Silent }
    }

    fn writes(file: &str) -> impl FnOnce(&Path) -> Result<()> {
        move |folder| files::write(&folder.join(file), "")
    }

    fn has_native(folder: &Path) -> Result<()> {
        ensure!(folder.join("native").exists(), "no native code");
        Ok(())
    }

    #[test]
    fn a_broken_install_is_not_kept() {
        let tools = tempfile::tempdir().unwrap();
        let error =
            job(tools.path()).installed_and_working("tool", writes("script"), has_native).unwrap_err();
        assert_eq!(error.to_string(), "no native code");
        assert!(!tools.path().join("tool").exists());
    }

    #[test]
    fn a_broken_install_that_is_marked_complete_is_replaced() {
        let tools = tempfile::tempdir().unwrap();
        job(tools.path()).installed("tool", writes("script")).unwrap();
        let folder = job(tools.path()).installed_and_working("tool", writes("native"), has_native).unwrap();
        assert_eq!(["script", "native", ".complete"].map(|it| folder.join(it).exists()), [false, true, true]);
    }

    #[test]
    fn a_working_install_is_reused() {
        let tools = tempfile::tempdir().unwrap();
        job(tools.path()).installed("tool", writes("native")).unwrap();
        job(tools.path()).installed_and_working("tool", |_| bail!("installed twice"), has_native).unwrap();
    }
}
