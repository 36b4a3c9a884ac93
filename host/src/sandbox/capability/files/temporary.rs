//! A call's private directory, `/tmp`.
//!
//! Most guests list their directories as they start, and never use this one. So it is listed as a stand-in
//! that is always empty, and the real directory is made when the guest first opens or creates something there.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use tempfile::TempDir;
use wasmtime::component::{Resource, ResourceTable};
use wasmtime_wasi::filesystem::{Descriptor, Dir as OpenDir};
use wasmtime_wasi::{FsPerms, OpenMode};

use super::dir::Dir;

pub const PATH: &str = "/tmp";

/// A directory that has been deleted, so that nothing can be created in it. Only Unix can keep one open.
static STAND_IN: LazyLock<Option<OpenDir>> =
    LazyLock::new(|| cfg!(unix).then(|| create().ok().map(|(_deleted, open)| open)).flatten());

#[derive(Default)]
pub(super) struct Temporary {
    real: Option<(TempDir, OpenDir)>,
    /// The guest's descriptors that refer to the stand-in, or once did.
    listed: Vec<u32>,
}

/// Whether a grant already puts something at `/tmp`, which a second directory there would hide.
pub(super) fn is_taken_by(dir: &Dir) -> bool {
    let guest = Path::new("/").join(dir.guest());
    guest.starts_with(PATH) || (guest == Path::new("/") && dir.host().join(&PATH[1..]).exists())
}

impl Temporary {
    /// Gives the guest a descriptor for the directory.
    pub fn list(&mut self, table: &mut ResourceTable) -> wasmtime::Result<Resource<Descriptor>> {
        let Some(stand_in) = STAND_IN.as_ref().filter(|_| self.real.is_none()) else {
            return Ok(table.push(Descriptor::Dir(self.real()?))?);
        };
        let descriptor = table.push(Descriptor::Dir(stand_in.clone()))?;
        if !self.listed.contains(&descriptor.rep()) {
            self.listed.push(descriptor.rep());
        }
        Ok(descriptor)
    }

    /// Makes the real directory if `descriptor` refers to the stand-in.
    pub fn prepare(
        &mut self,
        table: &mut ResourceTable,
        descriptor: &Resource<Descriptor>,
    ) -> io::Result<()> {
        if self.listed.contains(&descriptor.rep()) && stand_in_at(table, descriptor.rep()).is_some() {
            let real = self.real()?;
            for listed in self.listed.drain(..) {
                if let Some(dir) = stand_in_at(table, listed) {
                    *dir = real.clone();
                }
            }
        }
        Ok(())
    }

    pub fn exists(&self) -> bool {
        self.real.is_some()
    }

    /// Deletes the directory. The quota on new files bounds how long that takes.
    pub fn delete(&mut self) {
        if let Some((dir, open)) = self.real.take() {
            drop(open);
            let path = dir.path().to_owned();
            if let Err(error) = dir.close() {
                tracing::warn!("cannot delete {}: {error}", path.display());
            }
        }
    }

    fn real(&mut self) -> io::Result<OpenDir> {
        let (_, open) = match &mut self.real {
            Some(real) => real,
            none => none.insert(create().inspect_err(|error| {
                tracing::error!("cannot create a temporary directory for a call: {error}");
            })?),
        };
        Ok(open.clone())
    }
}

fn stand_in_at(table: &mut ResourceTable, descriptor: u32) -> Option<&mut OpenDir> {
    match table.get_mut(&Resource::<Descriptor>::new_borrow(descriptor)).ok()? {
        Descriptor::Dir(dir) if Arc::ptr_eq(&dir.dir, &STAND_IN.as_ref()?.dir) => Some(dir),
        _ => None,
    }
}

fn create() -> io::Result<(TempDir, OpenDir)> {
    let (mut builder, mut options) = (tempfile::Builder::new(), File::options());
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    // FILE_FLAG_BACKUP_SEMANTICS, without which Windows does not open a directory.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::custom_flags(&mut options, 0x0200_0000);
    let dir = builder.prefix("toolcrib-call-").tempdir()?;
    let file = options.read(true).open(dir.path())?;
    Ok((dir, OpenDir::new(file, FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE, false)))
}
