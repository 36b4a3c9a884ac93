//! Counts the bytes that one call writes and the files that it creates and opens. Exceeding a limit
//! ends the call.

use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use bytes::Bytes;
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamError, StreamResult};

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
}

impl Quota {
    pub fn count_written(&mut self, bytes: u64) -> Result<(), Error> {
        self.written.get_or_insert_default().add(bytes)
    }

    pub fn count_created(&mut self) -> Result<(), Error> {
        self.created += 1;
        if self.created > MAX_CREATED { Err(Error::too_many("new files", MAX_CREATED)) } else { Ok(()) }
    }

    pub fn check_can_open(&mut self) -> Result<(), Error> {
        self.open.retain(|file| file.strong_count() > 0);
        if self.open.len() >= MAX_OPEN { Err(Error::too_many("open files", MAX_OPEN)) } else { Ok(()) }
    }

    pub fn count_opened(&mut self, file: &Arc<File>) {
        self.open.push(Arc::downgrade(file));
    }

    /// Wraps `stream` so that what is written to it counts against this quota.
    pub fn count_stream(&mut self, stream: DynOutputStream) -> DynOutputStream {
        Box::new(CountedStream { stream, written: self.written.get_or_insert_default().clone() })
    }
}

#[derive(Clone, Default)]
struct BytesWritten(Arc<AtomicU64>);

impl BytesWritten {
    fn add(&self, bytes: u64) -> Result<(), Error> {
        let add = |written: u64| written.checked_add(bytes).filter(|sum| *sum <= MAX_WRITTEN);
        let added = self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add);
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
}

#[wasmtime_wasi::async_trait]
impl OutputStream for CountedStream {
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

    #[test]
    fn closing_a_file_makes_room_for_another() {
        let mut quota = Quota::default();
        let mut files: Vec<_> = (0..MAX_OPEN).map(|_| Arc::new(tempfile::tempfile().unwrap())).collect();
        files.iter().for_each(|file| quota.count_opened(file));
        assert!(quota.check_can_open().is_err());
        files.pop();
        assert!(quota.check_can_open().is_ok());
    }
}
