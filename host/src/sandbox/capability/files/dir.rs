//! One granted directory.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use super::exclusions::Exclusions;
use crate::sandbox::private_dir;
use crate::tool::{Problem, User};

/// A directory on the host, which a plugin sees under a path of its own. It is read-only unless made
/// [`writable`](Dir::writable). A plugin cannot leave it through `..`, a link or an absolute path.
///
/// ```
/// let dir = toolcrib::Dir::new(std::env::temp_dir(), "/scratch")?.writable();
/// assert_eq!(dir.guest(), "/scratch");
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dir {
    host: PathBuf,
    guest: String,
    is_writable: bool,
    is_per_user: bool,
    pub(super) exclusions: Arc<Exclusions>,
    /// A reloaded configuration has this grant, but it cannot be given. Calls fail until it can.
    pub(crate) is_withheld: bool,
}

impl Dir {
    /// Whether the path of these names is excluded.
    #[cfg(feature = "_fuzzing")]
    pub(crate) fn excludes(&self, names: &[&str]) -> bool {
        self.exclusions
            .start()
            .is_some_and(|start| names.iter().try_fold(start, |at, name| at.enter(name)).is_none())
    }

    /// What it means for a plugin that a directory is withheld.
    pub(crate) const WITHHELD: &str = "the plugin's calls fail until this is mended";

    /// Shows the directory `host` to the plugin under the path `guest`.
    ///
    /// # Errors
    ///
    /// A [`Config`](crate::ProblemKind::Config) problem if `host` is not an existing directory, or if
    /// `guest` is empty or contains `..`.
    pub fn new(host: impl AsRef<Path>, guest: impl Into<String>) -> Result<Dir, Problem> {
        let (given, guest) = (host.as_ref(), guest.into());
        let refuse = |cause: &dyn fmt::Display| {
            Problem::config(format_args!("cannot grant {}: {cause}", given.display()))
        };
        let host = given.canonicalize().map_err(|error| {
            refuse(&error).with_source(error).with_help("create the directory, or correct the path")
        })?;
        if !host.is_dir() {
            return Err(refuse(&"it is not a directory"));
        }
        check_guest(given, &guest)?;
        Ok(Dir::read_only(host, guest))
    }

    /// Stands for a directory that does not exist now.
    pub(crate) fn withheld(host: PathBuf, guest: &str) -> Result<Dir, Problem> {
        check_guest(&host, guest)?;
        Ok(Dir { is_withheld: true, ..Dir::read_only(host, guest.to_owned()) })
    }

    fn read_only(host: PathBuf, guest: String) -> Dir {
        Dir {
            host,
            guest,
            is_writable: false,
            is_per_user: false,
            exclusions: Arc::default(),
            is_withheld: false,
        }
    }

    /// Hides whatever matches `pattern`. The plugin cannot list, read, create, change or move it, even
    /// through a link.
    ///
    /// As in `.gitignore`, a name such as `.env` or `*.pem` matches at any depth, and a path such as
    /// `docs/private` starts at this directory. The wildcards are `*`, `?` and `**`. Case is ignored.
    ///
    /// ```
    /// let dir = toolcrib::Dir::new(std::env::temp_dir(), "/project")?.exclude(".git")?.exclude(".env*")?;
    /// assert_eq!(dir.excluded(), [".git", ".env*"]);
    /// # Ok::<(), toolcrib::Problem>(())
    /// ```
    ///
    /// # Errors
    ///
    /// A [`Config`](crate::ProblemKind::Config) problem if the pattern is empty, has other syntax, or is not
    /// relative to this directory.
    pub fn exclude(self, pattern: &str) -> Result<Dir, Problem> {
        // Such a pattern would be read as relative, and would match nothing.
        let repeats =
            |dir: &Path| dir.parent().is_some() && dir.has_root() && Path::new(pattern).starts_with(dir);
        let exclusions = match repeats(&self.host) || repeats(Path::new(&self.guest)) {
            true => Err("it must be relative to the granted directory".to_owned()),
            false => self.exclusions.with(pattern),
        };
        let refuse = |cause| {
            Problem::config(format_args!("cannot exclude `{pattern}` from {}: {cause}", self.host.display()))
                .with_help("write each pattern as in `.git`, `*.pem` or `docs/private`")
        };
        Ok(Dir { exclusions: Arc::new(exclusions.map_err(refuse)?), ..self })
    }

    /// The patterns that were given to [`exclude`](Dir::exclude).
    pub fn excluded(&self) -> &[String] {
        &self.exclusions.patterns
    }

    /// Lets the plugin create, change and remove files in the directory.
    pub fn writable(self) -> Dir {
        Dir { is_writable: true, ..self }
    }

    /// Whether `path` is in an excluded entry of this very directory. Deeper down, a plugin could rename
    /// a directory on the way to it.
    pub(in crate::sandbox) fn shields(&self, path: &Path) -> bool {
        let first = path.strip_prefix(&self.host).ok().and_then(|inside| inside.iter().next()?.to_str());
        !self.is_per_user
            && self.exclusions.start().zip(first).is_some_and(|(start, name)| start.enter(name).is_none())
    }

    /// Shows each user only a subdirectory of their own, which is created on their first call. Its name is their
    /// [`storage_name`](User::storage_name). A call with no user is refused.
    pub fn per_user(self) -> Dir {
        Dir { is_per_user: true, ..self }
    }

    /// Whether each user sees only their own subdirectory.
    pub fn is_per_user(&self) -> bool {
        self.is_per_user
    }

    /// Narrows a directory that is [`per_user`](Dir::per_user) to the part that belongs to `user`.
    pub(in crate::sandbox) fn narrow_to(&mut self, user: &User) -> io::Result<()> {
        // Creating the whole path would bring back a parent that the operator has removed.
        let has_parent = !self.is_withheld && self.host.is_dir();
        self.host.push(user.storage_name());
        if has_parent { private_dir::create(&self.host) } else { Ok(()) }
    }

    /// The directory's path on the host, with links resolved.
    pub fn host(&self) -> &Path {
        &self.host
    }

    /// The directory's path as the plugin sees it.
    pub fn guest(&self) -> &str {
        &self.guest
    }

    /// Whether the plugin may change the directory.
    pub fn is_writable(&self) -> bool {
        self.is_writable
    }
}

fn check_guest(host: &Path, guest: &str) -> Result<(), Problem> {
    if guest.trim().is_empty() || guest.split('/').any(|segment| segment == "..") {
        let message = format_args!(
            "cannot grant {}: the guest's path `{guest}` is empty or contains `..`",
            host.display()
        );
        return Err(Problem::config(message).with_help("use a path such as `/notes`"));
    }
    Ok(())
}
