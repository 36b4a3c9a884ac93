//! Installs an MCP server from wheels, and builds it.

use anyhow::{Result, bail};

use super::dependencies::{self, Requirement, manifest_text};
use super::import::Import;
use crate::files;
use crate::job::Job;
use crate::server::{MOUNT_INSTEAD, Server, Source, copy_source};
use crate::toolchain::Built;

pub fn compile(job: &Job, Server { source, options, .. }: &Server, description: &str) -> Result<Built> {
    let (requirements, manifest) = match source {
        Source::Package(package) => (vec![Requirement::parse(&package.wanted)], String::new()),
        Source::Folder(folder) => (dependencies::of_server(folder)?, manifest_text(folder)?),
    };
    if let Some(Requirement { wanted, .. }) = requirements.iter().find(|it| !it.is_for_registry()) {
        bail!(
            "it requires `{wanted}`, which is not a package in a registry, and installing that could run \
             its code\n  help: {MOUNT_INSTEAD}"
        );
    }
    let (installed, dependencies) =
        dependencies::install_locked(job, &requirements, options.locked.as_ref(), MOUNT_INSTEAD)?;
    options.check_changed(&dependencies)?;
    if let Source::Package(package) = source {
        package.note_version(&dependencies, job.host);
    }
    let import = Import::new(job, installed, &manifest)?;
    // Only now, since uv and componentize-py have run in the project and would have obeyed its files.
    if let Source::Folder(folder) = source {
        copy_source(folder, job.project)?;
    }
    files::write(&import.scratch.join("server.json"), description)?;
    Ok(Built { dependencies, ..import.run(job, "starting the server")?.into() })
}
