//! Turns an `[mcp]` section into a mount.

use std::path::{Path, PathBuf};

use super::file::Server;
use super::values::{Text, protect, read};
use crate::mcp::Mount;
use crate::sandbox::Protected;
use crate::tool::{Problem, ProblemKind, units};

/// What a section mounts, before the values that come from variables and files are read.
pub(super) enum Target<'a> {
    Command { program: PathBuf, arguments: &'a [Text], cwd: PathBuf },
    Url(&'a Text),
}

/// Relative paths start from `base`.
pub(super) fn target<'a>(
    section: &'a Server,
    base: &Path,
    protected: &mut Protected,
) -> Result<Target<'a>, Problem> {
    let Server { command, cwd, env, url, headers, .. } = section;
    for value in env.values().chain(headers.values()).chain(command.iter().flatten()).chain(url) {
        protect(value, base, protected);
    }
    match (command.as_deref(), url) {
        (Some([Text::Given(program), arguments @ ..]), None) if headers.is_empty() => {
            let base = std::path::absolute(base.join(".")).map_err(|error| {
                Problem::caused_by(ProblemKind::Config, "cannot find its directory", error)
            })?;
            let mut program = units::expand_home(Path::new(program));
            // A path is relative to the file. A bare name is left for the system to find in PATH.
            if program.components().count() > 1 {
                program = base.join(program);
                protected.forbid_writes("a mounted server's program", &program);
            }
            let cwd = cwd.as_ref().map_or(base.clone(), |cwd| base.join(units::expand_home(cwd)));
            Ok(Target::Command { program, arguments, cwd })
        }
        (Some([Text::FromEnv { .. } | Text::FromFile { .. }, ..]), _) => {
            Err(Problem::config("the program in `command` must be a string"))
        }
        (None, Some(url)) if env.is_empty() && cwd.is_none() => Ok(Target::Url(url)),
        _ => Err(Problem::config(
            "a server needs either `command` (and optionally `env` and `cwd`) or `url` (and optionally `headers`)",
        )),
    }
}

/// Reads the section's values.
pub(super) fn with_values(target: Target, section: &Server, base: &Path) -> Result<Mount, Problem> {
    let mut mount = match target {
        Target::Url(url) => Mount::url(read(url, base)?),
        Target::Command { program, arguments, cwd } => {
            let arguments = arguments.iter().map(|value| read(value, base)).collect::<Result<Vec<_>, _>>()?;
            Mount::command([program.to_string_lossy().into_owned()].into_iter().chain(arguments))
                .current_dir(cwd)
        }
    };
    for (name, value) in &section.env {
        mount = mount.env(name, read(value, base)?);
    }
    for (name, value) in &section.headers {
        mount = mount.header(name, read(value, base)?);
    }
    Ok(mount)
}
