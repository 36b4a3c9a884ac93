//! Adds the SDK's `_std` files to Go's standard library for one build, so that `net/http` uses the host
//! and sockets fail with their true cause. `go build -overlay` reads them in place of files in GOROOT.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::job::Job;
use crate::{assets, files};

pub const INSTALL_GO: &str = "get Go 1.24 or later from https://go.dev/dl";
const ADDITIONS: &str = "guest-sdk/go/_std";
/// The functions that the additions define again: each one's file, and the start of its declaration.
/// If a later Go moves one, only the programs that import its package fail to compile.
const REPLACED: [(&str, &str); 3] = [
    ("net/http/roundtrip.go", "\nfunc (t *Transport) RoundTrip("),
    ("net/dial.go", "\nfunc (d *Dialer) DialContext("),
    ("net/net_fake.go", "\nfunc socket("),
];
const TIME_ZONES: &str = "package main\n\nimport _ \"time/tzdata\"\n";

pub struct Overlay<'a> {
    job: &'a Job<'a>,
    /// The link through which Go is run, if it has to be.
    linked_root: Option<PathBuf>,
    /// Maps the path that Go sees to the file that it reads instead.
    replace: BTreeMap<PathBuf, PathBuf>,
}

impl<'a> Overlay<'a> {
    pub fn prepare(job: &'a Job<'a>) -> Result<Overlay<'a>> {
        let folders =
            job.run("looking for Go", job.command("go").args(["env", "GOROOT", "GOMODCACHE"]), INSTALL_GO)?;
        let mut folders = folders.lines().map(Path::new);
        let root = folders.next().context("`go env` did not print GOROOT")?;
        let is_downloaded =
            folders.next().is_some_and(|cache| cache.is_absolute() && root.starts_with(cache));
        let linked_root = is_downloaded.then(|| link_root(job, root)).transpose()?;
        let library = linked_root.as_deref().unwrap_or(root).join("src");

        let mut replace = BTreeMap::new();
        for (name, _) in assets::under(ADDITIONS).filter(|(name, _)| name.ends_with(".go")) {
            replace.insert(library.join(name), job.work_dir.join(ADDITIONS).join(name));
        }
        for (name, declaration) in REPLACED.into_iter().filter(|(name, _)| library.join(name).exists()) {
            let renamed = format!("{}Replaced(", declaration.trim_end_matches('('));
            let copy = job.work_dir.join("overlay").join(name);
            files::write(&copy, files::read_text(&library.join(name))?.replacen(declaration, &renamed, 1))?;
            replace.insert(library.join(name), copy);
        }
        Ok(Overlay { job, linked_root, replace })
    }

    /// Returns `go build` with the overlay, which can also import the time zone database.
    pub fn go_build(&self, with_time_zones: bool) -> Result<Command> {
        let folder = self.job.work_dir.join("overlay");
        let mut replace = self.replace.clone();
        if with_time_zones {
            files::write(&folder.join("tzdata.go"), TIME_ZONES)?;
            // Relative to the project, which Go may know by another path than this program does.
            replace.insert("toolcrib_tzdata.go".into(), folder.join("tzdata.go"));
        }
        let index = folder.join("overlay.json");
        files::write(&index, serde_json::to_vec(&BTreeMap::from([("Replace", replace)]))?)?;

        let mut go =
            self.job.command(self.linked_root.as_ref().map_or("go".into(), |root| root.join("bin/go")));
        if let Some(root) = &self.linked_root {
            go.env("GOROOT", root).env("GOTOOLCHAIN", "local");
        }
        go.args(["build", "-overlay"]).arg(index);
        Ok(go)
    }
}

/// Says what to do if `error` is a failure to compile one of the additions.
pub fn explain(error: anyhow::Error) -> anyhow::Error {
    if !error.to_string().lines().any(|line| matches!(line, "# net" | "# net/http" | "# syscall")) {
        return error;
    }
    anyhow::anyhow!(
        "{error}\n  help: toolcrib's additions to the standard library do not fit this version of Go; \
         update toolcrib, or use Go 1.24 to 1.26"
    )
}

/// Go keeps a toolchain that it downloaded in the module cache, and takes no overlay for a path in there.
/// A link gives the toolchain a path outside.
fn link_root(job: &Job, root: &Path) -> Result<PathBuf> {
    #[cfg(unix)]
    use std::os::unix::fs::symlink;
    #[cfg(windows)]
    use std::os::windows::fs::symlink_dir as symlink;

    let folder = job.work_dir.join("toolchain");
    let link = folder.join("go");
    if !link.read_link().is_ok_and(|target| target == root) {
        files::make_empty(&folder)?;
        symlink(root, &link).with_context(|| {
            format!(
                "cannot link to the toolchain that Go downloaded to {}\n  help: install that version of Go \
                 from https://go.dev/dl",
                root.display()
            )
        })?;
    }
    Ok(link)
}
