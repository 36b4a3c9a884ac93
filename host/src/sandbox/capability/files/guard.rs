//! Replaces the functions of `wasi:filesystem` that could fill the disk or the memory, create a link, or
//! block a thread forever. Each replacement makes its checks and then calls wasmtime's implementation.

use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime_wasi::WasiView;
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, DescriptorType, ErrorCode, HostDescriptor, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynOutputStream, FsError, FsResult, ReaddirIterator};

use super::quota::Quota;
use super::temporary::Temporary;
use crate::admission::Account;

/// The version that wasmtime-wasi defines, which serves every 0.2 guest. If an upgrade changes that
/// version, the test that a guest cannot create a link fails.
const INTERFACE: &str = "wasi:filesystem/types@0.2.12";

type Fd = Resource<Descriptor>;
type Stream = Resource<DynOutputStream>;

/// What one call has done with files.
#[derive(Default)]
pub(super) struct Usage {
    pub quota: Quota,
    pub temporary: Temporary,
}

/// Finds a call's usage, its descriptors and its account in a store's data.
type Find<T> = fn(&mut T) -> (&mut Usage, &mut ResourceTable, &Account);

pub(super) fn link<T: WasiView + 'static>(linker: &mut Linker<T>, find: Find<T>) -> wasmtime::Result<()> {
    let mut types = linker.instance(INTERFACE)?;
    macro_rules! replace {
        ($name:literal => $method:ident($($argument:ident),*)) => {
            types.func_wrap_async(
                concat!("[method]descriptor.", $name),
                move |mut store: StoreContextMut<T>, ($($argument,)*)| Box::new(async move {
                    let outcome = Guard { guest: store.data_mut(), find }.$method($($argument),*).await;
                    // An error code goes back to the guest. Any other error ends the call.
                    Ok((match outcome {
                        Ok(value) => Ok(value),
                        Err(error) => Err(error.downcast()?),
                    },))
                }),
            )?;
        };
    }
    replace!("symlink-at" => symlink_at(dir, target, path));
    replace!("link-at" => link_at(dir, how, from, to_dir, to));
    replace!("rename-at" => rename_at(dir, from, to_dir, to));
    replace!("open-at" => open_at(dir, how, path, open, access));
    replace!("create-directory-at" => create_directory_at(dir, path));
    replace!("read-directory" => read_directory(dir));
    replace!("set-size" => set_size(file, size));
    replace!("write" => write(file, bytes, offset));
    replace!("write-via-stream" => write_via_stream(file, offset));
    replace!("append-via-stream" => append_via_stream(file));
    Ok(())
}

struct Guard<'a, T> {
    guest: &'a mut T,
    find: Find<T>,
}

impl<T: WasiView> Guard<'_, T> {
    // Links are refused because other programs on the host would follow them, wherever they point.
    async fn symlink_at(&mut self, _dir: Fd, _target: String, _path: String) -> FsResult<()> {
        Err(ErrorCode::NotPermitted.into())
    }

    async fn link_at(&mut self, _: Fd, _: PathFlags, _from: String, _: Fd, _to: String) -> FsResult<()> {
        Err(ErrorCode::NotPermitted.into())
    }

    async fn rename_at(&mut self, dir: Fd, from: String, to_dir: Fd, to: String) -> FsResult<()> {
        // Moving a relative link would make it point somewhere new.
        if self.type_at(&dir, PathFlags::empty(), &from).await == Some(DescriptorType::SymbolicLink) {
            return Err(ErrorCode::NotPermitted.into());
        }
        self.prepare(&to_dir)?;
        self.guest.filesystem().rename_at(dir, from, to_dir, to).await
    }

    async fn open_at(
        &mut self,
        dir: Fd,
        how: PathFlags,
        path: String,
        open: OpenFlags,
        access: DescriptorFlags,
    ) -> FsResult<Fd> {
        use DescriptorType::{Directory, RegularFile, SymbolicLink};
        self.prepare(&dir)?;
        match self.type_at(&dir, how, &path).await {
            None if open.contains(OpenFlags::CREATE) => {
                self.quota().count_created().map_err(FsError::trap)?
            }
            None | Some(RegularFile | Directory | SymbolicLink) => {}
            // Opening a FIFO or a device can block a thread beyond any deadline.
            Some(_) => return Err(ErrorCode::NotPermitted.into()),
        }
        let (usage, _, account) = (self.find)(self.guest);
        usage.quota.wait_to_open(account).await.map_err(FsError::trap)?;
        let opened = self.guest.filesystem().open_at(dir, how, path, open, access).await?;
        let file = match self.guest.ctx().table.get(&opened)? {
            Descriptor::File(file) => file.file.clone(),
            Descriptor::Dir(dir) => dir.dir.clone(),
        };
        self.quota().count_opened(&file);
        Ok(opened)
    }

    async fn create_directory_at(&mut self, dir: Fd, path: String) -> FsResult<()> {
        self.prepare(&dir)?;
        if self.type_at(&dir, PathFlags::empty(), &path).await.is_none() {
            self.quota().count_created().map_err(FsError::trap)?;
        }
        self.guest.filesystem().create_directory_at(dir, path).await
    }

    /// wasmtime reads the whole listing into memory.
    async fn read_directory(&mut self, dir: Fd) -> FsResult<Resource<ReaddirIterator>> {
        let size =
            self.guest.filesystem().stat(Resource::new_borrow(dir.rep())).await.map_or(0, |stat| stat.size);
        let (usage, table, account) = (self.find)(self.guest);
        let held = table.iter_mut().filter(|resource| resource.is::<ReaddirIterator>()).count();
        usage.quota.wait_to_list(account, size, held).await.map_err(FsError::trap)?;
        self.guest.filesystem().read_directory(dir).await
    }

    async fn set_size(&mut self, file: Fd, size: u64) -> FsResult<()> {
        self.count_write(&file, size, 0).await?;
        self.guest.filesystem().set_size(file, size).await
    }

    async fn write(&mut self, file: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.count_write(&file, offset, bytes.len() as u64).await?;
        self.guest.filesystem().write(file, bytes, offset).await
    }

    async fn write_via_stream(&mut self, file: Fd, offset: u64) -> FsResult<Stream> {
        self.count_write(&file, offset, 0).await?;
        let stream = self.guest.filesystem().write_via_stream(file, offset)?;
        self.count_stream(stream)
    }

    async fn append_via_stream(&mut self, file: Fd) -> FsResult<Stream> {
        let stream = self.guest.filesystem().append_via_stream(file)?;
        self.count_stream(stream)
    }

    fn quota(&mut self) -> &mut Quota {
        &mut (self.find)(self.guest).0.quota
    }

    /// Must come before anything is opened or created in `dir`, which may be the temporary directory.
    fn prepare(&mut self, dir: &Fd) -> FsResult<()> {
        let (usage, table, _) = (self.find)(self.guest);
        Ok(usage.temporary.prepare(table, dir)?)
    }

    /// Returns the type of the file at `path`, or `None` if there is none that the guest can see.
    async fn type_at(&mut self, dir: &Fd, how: PathFlags, path: &str) -> Option<DescriptorType> {
        let dir = Resource::new_borrow(dir.rep());
        let stat = self.guest.filesystem().stat_at(dir, how, path.to_owned()).await;
        stat.ok().map(|stat| stat.type_)
    }

    /// Counts a write of `bytes` at `offset`, plus the hole that it leaves if `offset` is past the end.
    async fn count_write(&mut self, file: &Fd, offset: u64, bytes: u64) -> FsResult<()> {
        let hole = match offset {
            0 => 0,
            _ => offset
                .saturating_sub(self.guest.filesystem().stat(Resource::new_borrow(file.rep())).await?.size),
        };
        self.quota().count_written(hole.saturating_add(bytes)).map_err(FsError::trap)
    }

    fn count_stream(&mut self, stream: Stream) -> FsResult<Stream> {
        let stream = self.guest.ctx().table.delete(stream)?;
        let counted = self.quota().count_stream(stream);
        Ok(self.guest.ctx().table.push(counted)?)
    }
}
