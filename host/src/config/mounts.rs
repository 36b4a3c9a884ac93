//! Turns an `[mcp]` section into a mount, and reads the values that it takes from variables and files.

use std::path::Path;

use super::file::{Server, Text};
use crate::mcp::Mount;
use crate::sandbox::Protected;
use crate::tool::{Problem, ProblemKind, text, text_file, units};

/// The maximum size of a file that holds one value. It is Linux's limit on one variable.
const MAX_VALUE: usize = 128 << 10;

/// The mount, still without its variables and headers. Relative paths start from `base`.
pub(super) fn target(section: &Server, base: &Path, protected: &mut Protected) -> Result<Mount, Problem> {
    // A file that is missing now will have a secret again.
    for value in section.env.values().chain(section.headers.values()) {
        if let Text::FromFile { path, .. } = value {
            protected.forbid_access("a secret's file", &base.join(units::expand_home(path)));
        }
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

fn read(value: &Text, base: &Path) -> Result<String, Problem> {
    let (source, prefix, read) = match value {
        Text::Given(text) => return Ok(text.clone()),
        Text::FromEnv { name, prefix } => {
            let read = text::variable(name).map_err(str::to_owned);
            (format!("the variable {}", text::without_secrets(name)), prefix, read)
        }
        Text::FromFile { path, prefix } => {
            let read = text_file::read(&base.join(units::expand_home(path)), MAX_VALUE);
            let source = format!("the file {}", text::without_secrets(&path.to_string_lossy()));
            (source, prefix, read.map_err(|error| format!("cannot be read: {error}")))
        }
    };
    match read.as_deref().map(str::trim) {
        Ok("") => Err(Problem::config(format_args!("{source} is empty"))),
        Ok(value) => Ok(format!("{prefix}{}", value.replace("\r\n", "\n"))),
        Err(cause) => Err(Problem::config(format_args!("{source} {cause}"))),
    }
}
