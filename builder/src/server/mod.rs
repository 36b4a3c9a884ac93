//! An existing MCP server, from a registry or a folder, as the source of a plugin.
//!
//! None of its code may run outside the sandbox. So it is built in a new temporary project, where no
//! program finds settings that the server's author wrote. Each language's `server.rs` installs it there,
//! and the SDK then finds its entry point and starts it, with what `launch` describes.

mod folder;
mod language;
mod launch;
mod package;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use folder::copy_source;
pub use language::Language;
pub use launch::{PLACEHOLDER_PREFIX, ServerOptions, Unchanged};
pub use package::Package;

use crate::files;
use crate::job::Host;

/// Ends each error for which the server itself may be sound.
pub const MOUNT_INSTEAD: &str =
    "to run it outside the sandbox, mount it under [mcp.NAME] in the configuration";

pub struct Server {
    pub source: Source,
    pub options: ServerOptions,
    pub language: Language,
}

pub enum Source {
    Package(Package),
    Folder(PathBuf),
}

impl Server {
    /// Returns the server in `folder`, if it has one. Options that only a server takes settle any doubt.
    pub fn in_folder(folder: &Path, options: &ServerOptions) -> Option<Server> {
        let is_server = *options != ServerOptions::default() || folder::is_server(folder);
        let language = is_server.then(|| folder::language(folder))??;
        Some(Server { source: Source::Folder(folder.to_owned()), options: options.clone(), language })
    }

    /// The JSON that tells the SDK how to start it.
    pub fn description(&self, name: &str, host: &dyn Host) -> String {
        let package = match &self.source {
            Source::Package(package) => Some(package.name.as_str()),
            Source::Folder(_) => None,
        };
        launch::description(name, package, &self.options, host)
    }
}

/// A folder that only this user can enter, and that is deleted when it is dropped.
pub fn temporary_folder() -> Result<tempfile::TempDir> {
    let mut folder = tempfile::Builder::new();
    #[cfg(unix)]
    folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = folder.prefix("toolcrib-build-").tempdir().context("cannot make a temporary folder")?;
    // uv looks upwards for its settings, and other users can write to the folder above.
    files::write(&folder.path().join("uv.toml"), "").map(|()| folder)
}
