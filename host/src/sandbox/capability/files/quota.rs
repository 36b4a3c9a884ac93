//! Counts the bytes that one call writes and the files that it creates and opens. Exceeding a limit
//! ends the call.

use std::fs::File;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamError, StreamResult};

use crate::admission::{Account, Charge};
use crate::tool::Error;

/// The maximum number of bytes that one call may write, including holes in sparse files.
const MAX_WRITTEN: u64 = 256 << 20;
/// The maximum number of files and directories that one call may create.
const MAX_CREATED: usize = 1024;
/// The maximum number of files that one call may have open. Each is one of the process's descriptors.
const MAX_OPEN: usize = 64;

#[derive(Default)]
pub(super) struct Quota {
    /// Created on the first write, and shared with the call's open streams.
    written: Option<BytesWritten>,
    created: usize,
    /// A stream keeps its file open after the guest drops the descriptor, so this tracks the files.
    open: Vec<Weak<File>>,
    descriptors: Option<Charge>,
    /// The memory of the directory listings that the guest holds, and the size of the largest so far.
    listings: Option<(Charge, usize)>,
}

impl Quota {
    pub fn count_written(&mut self, bytes: u64) -> Result<(), Error> {
        self.written.get_or_insert_default().add(bytes)
    }

    pub fn count_created(&mut self) -> Result<(), Error> {
        self.created += 1;
        if self.created > MAX_CREATED { Err(Error::too_many("new files", MAX_CREATED)) } else { Ok(()) }
    }

    /// Waits until the process can spare another descriptor.
    pub async fn wait_to_open(&mut self, account: &Account) -> Result<(), Error> {
        self.open.retain(|file| file.strong_count() > 0);
        if self.open.len() >= MAX_OPEN {
            return Err(Error::too_many("open files", MAX_OPEN));
        }
        // One for the new file, and one for the temporary directory or a look-up on the way.
        self.descriptors.get_or_insert_with(|| account.descriptors()).resize(self.open.len() + 2).await
    }

    /// Waits for the memory to list a directory of this size on disk, beside `held` other listings.
    pub async fn wait_to_list(&mut self, account: &Account, size: u64, held: usize) -> Result<(), Error> {
        let (charge, largest) = self.listings.get_or_insert_with(|| (account.memory(), 0));
        // An entry takes several times as much in memory as on disk.
        *largest = usize::try_from(size.saturating_mul(4)).unwrap_or(usize::MAX).max(*largest);
        charge.resize(largest.saturating_mul(held + 1)).await
    }

    pub fn is_disk_full(&self) -> bool {
        self.written.as_ref().is_some_and(|written| written.0.is_disk_full.load(Ordering::Relaxed))
    }

    pub fn count_opened(&mut self, file: &Arc<File>) {
        if !self.open.iter().any(|open| open.as_ptr() == Arc::as_ptr(file)) {
            self.open.push(Arc::downgrade(file));
        }
    }

    /// Wraps `stream` so that what is written to it counts against this quota.
    pub fn count_stream(&mut self, stream: DynOutputStream) -> DynOutputStream {
        Box::new(CountedStream { stream, written: self.written.get_or_insert_default().clone() })
    }
}

#[derive(Clone, Default)]
struct BytesWritten(Arc<Written>);

#[derive(Default)]
struct Written {
    bytes: AtomicU64,
    is_disk_full: AtomicBool,
}

impl BytesWritten {
    fn add(&self, bytes: u64) -> Result<(), Error> {
        let add = |written: u64| written.checked_add(bytes).filter(|sum| *sum <= MAX_WRITTEN);
        let added = self.0.bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add);
        added.map(drop).map_err(|_| Error::too_large("its writes to files", MAX_WRITTEN as usize))
    }
}

struct CountedStream {
    stream: DynOutputStream,
    written: BytesWritten,
}

impl CountedStream {
    fn count(&self, bytes: &Bytes) -> StreamResult<()> {
        self.written.add(bytes.len() as u64).map_err(|error| StreamError::Trap(error.into()))
    }

    /// Remembers a full disk, which the guest will see only as an I/O error.
    fn noted<T>(&self, outcome: StreamResult<T>) -> StreamResult<T> {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        if let Err(StreamError::LastOperationFailed(error)) = &outcome
            && let Some(StorageFull | QuotaExceeded | FileTooLarge) =
                error.downcast_ref().map(io::Error::kind)
        {
            self.written.0.is_disk_full.store(true, Ordering::Relaxed);
        }
        outcome
    }
}

#[wasmtime_wasi::async_trait]
impl OutputStream for CountedStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.count(&bytes)?;
        self.stream.write(bytes)
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.count(&bytes)?;
        let outcome = self.stream.blocking_write_and_flush(bytes).await;
        self.noted(outcome)
    }

    fn flush(&mut self) -> StreamResult<()> {
        let outcome = self.stream.flush();
        self.noted(outcome)
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        let outcome = self.stream.check_write();
        self.noted(outcome)
    }

    async fn cancel(&mut self) {
        self.stream.cancel().await;
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for CountedStream {
    async fn ready(&mut self) {
        self.stream.ready().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_add_up_and_cannot_wrap_around() {
        let mut quota = Quota::default();
        assert!(quota.count_written(MAX_WRITTEN - 1).is_ok());
        assert!(quota.count_written(u64::MAX).is_err());
        assert!(quota.count_written(1).is_ok());
        assert!(quota.count_written(1).is_err());
    }

    #[tokio::test]
    async fn closing_a_file_makes_room_for_another() {
        let (mut quota, account) = (Quota::default(), Account::of(crate::admission::Party::new("a", "p")));
        let mut files: Vec<_> = (0..MAX_OPEN).map(|_| Arc::new(tempfile::tempfile().unwrap())).collect();
        files.iter().for_each(|file| quota.count_opened(file));
        assert!(quota.wait_to_open(&account).await.is_err());
        files.pop();
        assert!(quota.wait_to_open(&account).await.is_ok());
    }
}
