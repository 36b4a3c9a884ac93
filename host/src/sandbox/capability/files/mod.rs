//! Granted directories. wasmtime keeps a guest inside them, and `guard` bounds what it does there.

mod guard;

use std::fmt;
use std::path::{Component, Path, PathBuf};

use wasmtime_wasi::{FsPerms, WasiCtxBuilder};

pub(in crate::sandbox) use guard::{Budget, link};

use crate::sandbox::Grants;
use crate::sandbox::instance::Policy;
use crate::tool::{Error, ErrorKind, Problem, ProblemKind};

/// Most links followed in one path, as in Linux. A loop would have no end.
const MAX_LINKS: usize = 40;

/// A directory of the host that a plugin sees at a path of its own. It is read-only unless made
/// [`writable`](Dir::writable). No `..`, link or absolute path leads out of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dir {
    host: PathBuf,
    guest: String,
    is_writable: bool,
}

impl Dir {
    /// Shows the directory `host`, which must exist, to the plugin as `guest`.
    pub fn new(host: impl AsRef<Path>, guest: impl Into<String>) -> Result<Dir, Problem> {
        let (given, guest) = (host.as_ref(), guest.into());
        let refuse = |cause: &dyn fmt::Display| {
            Problem::new(ProblemKind::Config, format_args!("cannot grant {}: {cause}", given.display()))
        };
        let host = given.canonicalize().map_err(|error| {
            refuse(&error).with_source(error).with_help("create the directory, or correct the path")
        })?;
        if !host.is_dir() {
            return Err(refuse(&"it is not a directory"));
        }
        if guest.trim().is_empty() || guest.split('/').any(|step| step == "..") {
            return Err(refuse(&format_args!("the guest's path `{guest}` is empty or holds `..`"))
                .with_help("use one such as `/notes`"));
        }
        Ok(Dir { host, guest, is_writable: false })
    }

    /// Lets the plugin create, change and remove files there.
    pub fn writable(self) -> Dir {
        Dir { is_writable: true, ..self }
    }

    /// Its place on the host, with links resolved.
    pub fn host(&self) -> &Path {
        &self.host
    }

    /// Its place as the plugin sees it.
    pub fn guest(&self) -> &str {
        &self.guest
    }

    /// Whether the plugin may change it.
    pub fn is_writable(&self) -> bool {
        self.is_writable
    }
}

pub(in crate::sandbox) fn open_grants(builder: &mut WasiCtxBuilder, policy: &Policy) -> Result<(), Error> {
    for dir in &policy.grants.dirs {
        let permissions = if dir.is_writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
        // A link that has since taken the directory's place leads somewhere that nobody granted.
        let opened = match dir.host.canonicalize() {
            Ok(now) if now == dir.host => builder
                .preopened_dir(&dir.host, &dir.guest, permissions)
                .map(drop)
                .map_err(|error| error.to_string()),
            Ok(now) => Err(format!("it now leads to {}", now.display())),
            Err(error) => Err(error.to_string()),
        };
        opened.map_err(|cause| {
            tracing::error!("plugin `{}` cannot have {}: {cause}", policy.id, dir.host.display());
            Error::new(ErrorKind::Unavailable, format_args!("its directory {} cannot be opened", dir.guest))
        })?;
    }
    Ok(())
}

/// Places that no grant may expose, or make writable.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Protected(Vec<(&'static str, PathBuf, bool)>);

impl Protected {
    pub fn keep_hidden(&mut self, what: &'static str, path: &Path) {
        self.keep(what, path, true);
    }

    pub fn keep_unwritten(&mut self, what: &'static str, path: &Path) {
        self.keep(what, path, false);
    }

    fn keep(&mut self, what: &'static str, path: &Path, is_hidden: bool) {
        let mut links = Vec::new();
        let target = follow(
            PathBuf::new(),
            &std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
            &mut links,
        );
        self.0.push((what, target, is_hidden));
        // Whoever can replace a link on the way decides where the path leads.
        self.0.extend(links.into_iter().map(|link| (what, link, false)));
    }

    pub fn keep_secrets_hidden(&mut self, grants: &Grants) {
        grants
            .secrets
            .iter()
            .filter_map(|secret| secret.file())
            .for_each(|file| self.keep_hidden("a secret's file", file));
    }

    pub fn extend(&mut self, others: &Protected) {
        self.0.extend(others.0.iter().cloned());
    }

    /// The problem completes a sentence that starts with the plugin's name.
    pub fn check(&self, grants: &Grants) -> Result<(), Problem> {
        if grants.dirs.is_empty() {
            return Ok(());
        }
        let mut all = self.clone();
        all.keep_secrets_hidden(grants);
        if cfg!(target_os = "linux") {
            all.keep_hidden("the host's own memory and variables", Path::new("/proc"));
        }
        for dir in &grants.dirs {
            let overlaps = |place: &Path| place.starts_with(&dir.host) || dir.host.starts_with(place);
            if let Some((what, place, is_hidden)) =
                all.0.iter().find(|(_, place, is_hidden)| (*is_hidden || dir.is_writable) && overlaps(place))
            {
                let effect =
                    if *is_hidden { format!("expose {what}") } else { format!("make {what} writable") };
                let message = format_args!(
                    "cannot be granted {}, which would {effect} ({})",
                    dir.host.display(),
                    place.display()
                );
                return Err(Problem::new(ProblemKind::Config, message)
                    .with_help("grant another directory, or move one of the two"));
            }
        }
        Ok(())
    }
}

/// Where `path` leads from `place`, whether or not that exists, and each link on the way.
fn follow(mut place: PathBuf, path: &Path, links: &mut Vec<PathBuf>) -> PathBuf {
    for step in path.components() {
        match (step, place.join(step).read_link()) {
            (Component::CurDir, _) => {}
            (Component::ParentDir, _) => drop(place.pop()),
            (_, Ok(target)) if links.len() < MAX_LINKS => {
                links.push(place.join(step));
                place = follow(place, &target, links);
            }
            // In the form that a granted directory has, which on Windows differs from what was typed.
            (Component::Normal(_), _) => {
                place = place.join(step).canonicalize().unwrap_or_else(|_| place.join(step))
            }
            _ => place.push(step),
        }
    }
    place
}
