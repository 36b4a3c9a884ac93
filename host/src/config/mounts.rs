//! Turns an `[mcp]` section into a mount.

use std::path::Path;

use super::file::Server;
use super::values::{protect, read};
use crate::mcp::Mount;
use crate::sandbox::Protected;
use crate::tool::{Problem, ProblemKind, units};

/// The mount, still without its variables and headers. Relative paths start from `base`.
pub(super) fn target(section: &Server, base: &Path, protected: &mut Protected) -> Result<Mount, Problem> {
    for value in section.env.values().chain(section.headers.values()) {
        protect(value, base, protected);
    }
    match (section.command.as_deref(), &section.url) {
        (Some([program, arguments @ ..]), None) if section.headers.is_empty() => {
            let base = std::path::absolute(base.join(".")).map_err(|error| {
                Problem::caused_by(ProblemKind::Config, "cannot find its directory", error)
            })?;
            let mut program = units::expand_home(Path::new(program));
            // A path is relative to the file. A bare name is left for the system to find in PATH.
            if program.components().count() > 1 {
                program = base.join(program);
                protected.forbid_writes("a mounted server's program", &program);
            }
            Ok(Mount::command([program.to_string_lossy().into_owned()].iter().chain(arguments))
                .current_dir(base))
        }
        (None, Some(url)) if section.env.is_empty() => Ok(Mount::url(url)),
        _ => Err(Problem::config(
            "a server needs either `command` (and optionally `env`) or `url` (and optionally `headers`)",
        )),
    }
}

/// Adds the section's variables and headers.
pub(super) fn with_values(mut mount: Mount, section: &Server, base: &Path) -> Result<Mount, Problem> {
    for (name, value) in &section.env {
        mount = mount.env(name, read(value, base)?);
    }
    for (name, value) in &section.headers {
        mount = mount.header(name, read(value, base)?);
    }
    Ok(mount)
}
