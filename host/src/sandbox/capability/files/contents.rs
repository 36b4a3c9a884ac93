//! The functions that list a directory, or read or write an open file. They count what could fill the disk
//! or the memory, and then call wasmtime's implementation.

use wasmtime::component::Resource;
use wasmtime_wasi::WasiView;
use wasmtime_wasi::filesystem::WasiFilesystemView;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorStat, DirectoryEntry, HostDescriptor, HostDirectoryEntryStream,
};
use wasmtime_wasi::p2::{DynOutputStream, FsError, FsResult, ReaddirIterator};

use super::guard::Guard;
use super::places::Fd;

type Stream = Resource<DynOutputStream>;
type Listing = Resource<ReaddirIterator>;

impl<T: WasiView> Guard<'_, T> {
    /// wasmtime reads the whole listing into memory.
    pub async fn read_directory(&mut self, dir: Fd) -> FsResult<Listing> {
        let size = self.stat(Resource::new_borrow(dir.rep())).await.map_or(0, |stat| stat.size);
        let (usage, table, account) = self.parts();
        let position = usage.places.get(table.get(&dir)?).and_then(|place| place.position.clone());
        let held = table.iter_mut().filter(|resource| resource.is::<ReaddirIterator>()).count();
        usage.quota.wait_to_list(account, size, held).await.map_err(FsError::trap)?;
        let listing = self.guest.filesystem().read_directory(dir).await?;
        match position {
            Some(position) => self.usage().listings.insert(listing.rep(), position),
            None => self.usage().listings.remove(&listing.rep()),
        };
        Ok(listing)
    }

    pub async fn read_directory_entry(&mut self, listing: Listing) -> FsResult<Option<DirectoryEntry>> {
        loop {
            let entry =
                self.guest.filesystem().read_directory_entry(Resource::new_borrow(listing.rep())).await?;
            match (&entry, self.usage().listings.get(&listing.rep())) {
                (Some(entry), Some(position)) if position.enter(&entry.name).is_none() => {
                    tokio::task::coop::consume_budget().await
                }
                _ => return Ok(entry),
            }
        }
    }

    pub async fn stat(&mut self, file: Fd) -> FsResult<DescriptorStat> {
        let (usage, table, _) = self.parts();
        match usage.places.stat_now(table, &file) {
            Some(stat) => Ok(stat),
            None => self.guest.filesystem().stat(file).await,
        }
    }

    /// Returns the bytes, and whether the file had no more.
    pub async fn read(&mut self, file: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let (usage, table, _) = self.parts();
        match usage.places.read_now(table, &file, length, offset) {
            Some(bytes) if bytes.is_empty() => Ok((bytes, true)),
            Some(bytes) => Ok((bytes, false)),
            None => self.guest.filesystem().read(file, length, offset).await,
        }
    }

    pub async fn set_size(&mut self, file: Fd, size: u64) -> FsResult<()> {
        self.count_write(&file, size, 0).await?;
        self.guest.filesystem().set_size(file, size).await
    }

    pub async fn write(&mut self, file: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.count_write(&file, offset, bytes.len() as u64).await?;
        self.guest.filesystem().write(file, bytes, offset).await
    }

    pub async fn write_via_stream(&mut self, file: Fd, offset: u64) -> FsResult<Stream> {
        self.count_write(&file, offset, 0).await?;
        let stream = self.guest.filesystem().write_via_stream(file, offset)?;
        self.count_stream(stream)
    }

    pub async fn append_via_stream(&mut self, file: Fd) -> FsResult<Stream> {
        let stream = self.guest.filesystem().append_via_stream(file)?;
        self.count_stream(stream)
    }

    /// Counts a write of `bytes` at `offset`, plus the hole that it leaves if `offset` is past the end.
    async fn count_write(&mut self, file: &Fd, offset: u64, bytes: u64) -> FsResult<()> {
        let hole = match offset {
            0 => 0,
            _ => offset.saturating_sub(self.stat(Resource::new_borrow(file.rep())).await?.size),
        };
        self.usage().quota.count_written(hole.saturating_add(bytes)).map_err(FsError::trap)
    }

    fn count_stream(&mut self, stream: Stream) -> FsResult<Stream> {
        let (usage, table, _) = self.parts();
        let counted = usage.quota.count_stream(table.delete(stream)?);
        Ok(table.push(counted)?)
    }
}
