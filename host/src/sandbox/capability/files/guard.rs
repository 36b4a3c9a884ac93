//! Stands before those functions of `wasi:filesystem` that could fill the disk, plant a link or
//! block a thread for good. Each checks, and then calls wasmtime's own.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, DescriptorType, ErrorCode, HostDescriptor, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{
    DynOutputStream, FsError, FsResult, OutputStream, Pollable, StreamError, StreamResult,
};

use crate::sandbox::instance::Guest;
use crate::tool::{Error, ErrorKind};

/// The version that wasmtime-wasi defines, which serves every 0.2 guest. The test that a guest
/// cannot make a link fails if the two ever differ.
const INTERFACE: &str = "wasi:filesystem/types@0.2.12";
/// Most bytes that one call may write, holes in sparse files included.
const MAX_WRITTEN: u64 = 256 << 20;
/// Most files and directories that one call may make.
const MAX_MADE: usize = 1024;
/// Most files that one call may have open. Each is one of the process's descriptors.
const MAX_OPEN: usize = 64;

type Store<'a> = StoreContextMut<'a, Guest>;
type Fd = Resource<Descriptor>;

#[derive(Default)]
pub(in crate::sandbox) struct Budget {
    written: Option<Written>,
    made: usize,
    /// A stream keeps a file open after its descriptor is dropped, so the files are what is counted.
    open: Vec<Weak<std::fs::File>>,
}

#[derive(Clone, Default)]
struct Written(Arc<AtomicU64>);

impl Written {
    fn add(&self, bytes: u64) -> Result<(), Error> {
        let add = |written: u64| written.checked_add(bytes).filter(|sum| *sum <= MAX_WRITTEN);
        let added = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add);
        added.map(drop).map_err(|_| Error::too_large("its writes to files", MAX_WRITTEN as usize))
    }
}

pub(in crate::sandbox) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let mut types = linker.instance(INTERFACE)?;
    macro_rules! guard {
        ($name:literal, |$guest:ident, $($argument:ident: $type:ty),*| $body:expr) => {
            types.func_wrap_async(concat!("[method]descriptor.", $name), |mut store: Store, ($($argument,)*): ($($type,)*)| {
                Box::new(async move {
                    let $guest = store.data_mut();
                    let outcome: FsResult<_> = async { $body }.await;
                    Ok((match outcome {
                        Ok(value) => Ok(value),
                        Err(error) => Err(error.downcast()?),
                    },))
                })
            })?;
        };
    }
    // Other programs on the host would follow a link, to wherever it points.
    guard!("symlink-at", |_guest, _dir: Fd, _target: String, _path: String| Err::<(), _>(
        ErrorCode::NotPermitted.into()
    ));
    guard!("link-at", |_guest, _dir: Fd, _how: PathFlags, _from: String, _to_dir: Fd, _to: String| Err::<
        (),
        _,
    >(
        ErrorCode::NotPermitted.into()
    ));
    guard!("rename-at", |guest, dir: Fd, from: String, to_dir: Fd, to: String| {
        // A relative link that moves points somewhere new.
        if guest.type_at(&dir, PathFlags::empty(), &from).await == Some(DescriptorType::SymbolicLink) {
            return Err(ErrorCode::NotPermitted.into());
        }
        guest.filesystem().rename_at(dir, from, to_dir, to).await
    });
    guard!("open-at", |guest,
                       dir: Fd,
                       how: PathFlags,
                       path: String,
                       open: OpenFlags,
                       access: DescriptorFlags| {
        guest.open_at(dir, how, path, open, access).await
    });
    guard!("create-directory-at", |guest, dir: Fd, path: String| {
        if guest.type_at(&dir, PathFlags::empty(), &path).await.is_none() {
            guest.count_made()?;
        }
        guest.filesystem().create_directory_at(dir, path).await
    });
    guard!("set-size", |guest, file: Fd, size: u64| {
        guest.count_written(&file, size, 0).await?;
        guest.filesystem().set_size(file, size).await
    });
    guard!("write", |guest, file: Fd, bytes: Vec<u8>, offset: u64| {
        guest.count_written(&file, offset, bytes.len() as u64).await?;
        guest.filesystem().write(file, bytes, offset).await
    });
    guard!("write-via-stream", |guest, file: Fd, offset: u64| {
        guest.count_written(&file, offset, 0).await?;
        let stream = guest.filesystem().write_via_stream(file, offset)?;
        guest.counted(stream)
    });
    guard!("append-via-stream", |guest, file: Fd| {
        let stream = guest.filesystem().append_via_stream(file)?;
        guest.counted(stream)
    });
    Ok(())
}

fn too_many(what: &str, limit: usize) -> FsError {
    FsError::trap(Error::new(ErrorKind::LimitExceeded, format_args!("exceeded the limit of {limit} {what}")))
}

impl Guest {
    async fn type_at(&mut self, dir: &Fd, how: PathFlags, path: &str) -> Option<DescriptorType> {
        Some(
            self.filesystem()
                .stat_at(Resource::new_borrow(dir.rep()), how, path.to_owned())
                .await
                .ok()?
                .type_,
        )
    }

    async fn open_at(
        &mut self,
        dir: Fd,
        how: PathFlags,
        path: String,
        open: OpenFlags,
        access: DescriptorFlags,
    ) -> FsResult<Fd> {
        match self.type_at(&dir, how, &path).await {
            None if open.contains(OpenFlags::CREATE) => self.count_made()?,
            None
            | Some(DescriptorType::RegularFile | DescriptorType::Directory | DescriptorType::SymbolicLink) => {
            }
            // Opening a FIFO or a device can block a thread past any deadline.
            Some(_) => return Err(ErrorCode::NotPermitted.into()),
        }
        self.files.open.retain(|file| file.strong_count() > 0);
        if self.files.open.len() >= MAX_OPEN {
            return Err(too_many("open files", MAX_OPEN));
        }
        let opened = self.filesystem().open_at(dir, how, path, open, access).await?;
        self.files.open.push(Arc::downgrade(match self.table.get(&opened)? {
            Descriptor::File(file) => &file.file,
            Descriptor::Dir(dir) => &dir.dir,
        }));
        Ok(opened)
    }

    fn count_made(&mut self) -> FsResult<()> {
        self.files.made += 1;
        if self.files.made > MAX_MADE { Err(too_many("new files", MAX_MADE)) } else { Ok(()) }
    }

    /// Counts `bytes` written at `offset`, and the hole between the file's end and there.
    async fn count_written(&mut self, file: &Fd, offset: u64, bytes: u64) -> FsResult<()> {
        let size = if offset == 0 {
            0
        } else {
            self.filesystem().stat(Resource::new_borrow(file.rep())).await?.size
        };
        self.files
            .written
            .get_or_insert_default()
            .add(offset.saturating_sub(size).saturating_add(bytes))
            .map_err(FsError::trap)
    }

    fn counted(&mut self, stream: Resource<DynOutputStream>) -> FsResult<Resource<DynOutputStream>> {
        let counted = Counted {
            stream: self.table.delete(stream)?,
            written: self.files.written.get_or_insert_default().clone(),
        };
        Ok(self.table.push(Box::new(counted) as DynOutputStream)?)
    }
}

struct Counted {
    stream: DynOutputStream,
    written: Written,
}

impl Counted {
    fn count(&self, bytes: &Bytes) -> StreamResult<()> {
        self.written.add(bytes.len() as u64).map_err(|error| StreamError::Trap(error.into()))
    }
}

#[wasmtime_wasi::async_trait]
impl OutputStream for Counted {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.count(&bytes)?;
        self.stream.write(bytes)
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.count(&bytes)?;
        self.stream.blocking_write_and_flush(bytes).await
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.stream.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.stream.check_write()
    }

    async fn cancel(&mut self) {
        self.stream.cancel().await;
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Counted {
    async fn ready(&mut self) {
        self.stream.ready().await;
    }
}
