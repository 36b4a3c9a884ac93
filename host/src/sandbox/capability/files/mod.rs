//! Granted directories. wasmtime keeps a guest inside them. `guard` checks the operations that
//! could still do harm there, and `quota` counts what one call uses.

mod dir;
mod guard;
mod quota;

use wasmtime::component::Linker;
use wasmtime_wasi::{FsPerms, WasiCtxBuilder};

pub use dir::Dir;

use super::contract::{Capability, PluginInfo, Provides};
use crate::tool::{Error, ErrorKind};
use quota::Quota;

#[derive(Default)]
pub struct Files(Quota);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub dirs: Vec<Dir>,
}

impl Capability for Files {
    type Settings = Settings;

    const INTERFACES: &[&str] = &["wasi:filesystem/"];

    fn link<T: Provides<Self>>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
        guard::link(linker, |guest| &mut guest.access().state.0)
    }

    fn start_call(
        settings: &Settings,
        plugin: &PluginInfo,
        wasi: &mut Option<WasiCtxBuilder>,
    ) -> Result<(), Error> {
        for dir in &settings.dirs {
            if let Err(cause) = preopen(dir, wasi.get_or_insert_with(WasiCtxBuilder::new)) {
                tracing::error!("cannot open {} for plugin `{}`: {cause}", dir.host().display(), plugin.id);
                let message = format_args!("its directory {} cannot be opened", dir.guest());
                return Err(Error::new(ErrorKind::Unavailable, message));
            }
        }
        Ok(())
    }
}

fn preopen(dir: &Dir, wasi: &mut WasiCtxBuilder) -> wasmtime::Result<()> {
    // If the directory has been replaced by a link, that leads somewhere that nobody granted.
    let current = dir.host().canonicalize()?;
    wasmtime::ensure!(current == dir.host(), "it now leads to {}", current.display());
    let permissions = if dir.is_writable() { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
    wasi.preopened_dir(dir.host(), dir.guest(), permissions).map(drop)
}
