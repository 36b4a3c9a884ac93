//! Granted directories, and a call's `temporary` one. wasmtime keeps a guest inside them. `guard` checks the operations that
//! could still do harm there, and `quota` counts what one call uses.

mod cached;
mod contents;
mod dir;
mod drafts;
mod exclusions;
mod guard;
mod names;
mod places;
mod quota;
mod temporary;
mod walk;

use wasmtime::StoreContextMut;
use wasmtime::component::Linker;
use wasmtime_wasi::filesystem::WasiFilesystemView;
use wasmtime_wasi::p2::bindings::filesystem::preopens::Host;
use wasmtime_wasi::{FsPerms, WasiCtxBuilder};

pub use dir::Dir;

use super::contract::{Access, Capability, PluginInfo, Provides};
use crate::tool::{Error, ErrorKind};
use guard::Usage;
use places::{Place, file_of};

/// Importing this is how a plugin asks for a temporary directory. Others are not shown one, since a
/// plugin may take each directory that it sees for one that the operator chose.
const TEMPORARY: &str = "toolcrib:plugin/temporary@0.1.0";

#[derive(Default)]
pub struct Files(Usage);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub dirs: Vec<Dir>,
    has_temporary: bool,
}

impl Settings {
    /// Adapts the settings to a plugin with these imports.
    pub fn serve(&mut self, imports: &[String]) {
        let is_wanted = imports.iter().any(|name| name.split('@').next() == TEMPORARY.split('@').next());
        self.has_temporary = is_wanted && !self.dirs.iter().any(temporary::is_taken_by);
    }
}

impl Files {
    pub fn is_disk_full(&self) -> bool {
        self.0.quota.is_disk_full()
    }

    /// Deletes the temporary directory on another thread. For a call that is cancelled, `end_call` does it.
    pub async fn clean_up(&mut self) {
        if self.0.temporary.exists() {
            let mut temporary = std::mem::take(&mut self.0.temporary);
            let _ = tokio::task::spawn_blocking(move || temporary.delete()).await;
        }
    }
}

impl Capability for Files {
    type Settings = Settings;

    const INTERFACES: &[&str] = &["toolcrib:plugin/temporary", "wasi:filesystem/"];

    fn link<T: Provides<Self>>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
        linker.instance(TEMPORARY)?.func_wrap("directory", |_, (): ()| Ok((temporary::PATH,)))?;
        let mut preopens = linker.instance("wasi:filesystem/preopens@0.2.12")?;
        preopens.func_wrap("get-directories", |mut store: StoreContextMut<T>, (): ()| {
            let mut directories = store.data_mut().filesystem().get_directories()?;
            let Access { state, settings, table, .. } = store.data_mut().access_for_any_call();
            for ((descriptor, _), dir) in directories.iter().zip(&settings.dirs) {
                let descriptor = table.get(descriptor)?;
                let is_local = cached::is_local(file_of(descriptor));
                state.0.places.add(descriptor, Place { position: dir.exclusions.start(), is_local });
            }
            if settings.has_temporary {
                directories.push((state.0.temporary.list(table)?, temporary::PATH.to_owned()));
            }
            Ok((directories,))
        })?;
        guard::link(linker, |guest| {
            let Access { state, table, share, .. } = guest.access();
            (&mut state.0, table, &share.account)
        })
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

    fn end_call(&mut self, _: &PluginInfo) {
        self.0.drafts.delete_all();
        self.0.temporary.delete();
    }
}

fn preopen(dir: &Dir, wasi: &mut WasiCtxBuilder) -> wasmtime::Result<()> {
    wasmtime::ensure!(!dir.is_withheld, "the configuration names it, but it could not be granted");
    // If the directory has been replaced by a link, that leads somewhere that nobody granted.
    let current = dir.host().canonicalize()?;
    wasmtime::ensure!(current == dir.host(), "it now leads to {}", current.display());
    let permissions = if dir.is_writable() { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
    wasi.preopened_dir(dir.host(), dir.guest(), permissions).map(drop)
}
