//! A guest's standard output and standard error. They go to the log when the call ends, and never
//! to the host's own streams.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use bytes::Bytes;
use tokio::io::AsyncWrite;
use wasmtime::component::Linker;
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use super::contract::{Capability, PluginInfo, Provides};
use crate::tool::{lock, text};

/// How many bytes are kept of each stream. They are the last ones, which say most about a failure.
const MAX_KEPT: usize = 16 << 10;
/// What Rust and Go print before a panic's message.
const PANIC_MARKS: [&str; 3] = [" panicked at ", "panic: ", "fatal error: "];

/// What the guest has written. The streams exist only once it has used WASI.
#[derive(Default)]
pub struct Stdio {
    stdout: Option<Tail>,
    stderr: Option<Tail>,
}

impl Stdio {
    /// The parts of the guest's standard error in which a panic may start, with no secrets masked: its
    /// end, and then the start of a panic that is too long to be there.
    pub fn last_words(&self) -> [String; 2] {
        let Some(Tail(buffer)) = &self.stderr else { return Default::default() };
        let Buffer { kept, dropped_panic, .. } = &*lock(buffer);
        [kept, dropped_panic].map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }
}

impl Capability for Stdio {
    type Settings = ();

    const INTERFACES: &[&str] = &[];

    // The streams are part of standard WASI, so there is nothing more to link.
    fn link<T: Provides<Self>>(_: &mut Linker<T>) -> wasmtime::Result<()> {
        Ok(())
    }

    fn configure_wasi(&mut self, (): &(), wasi: &mut WasiCtxBuilder) {
        wasi.stdout(self.stdout.insert(Tail::default()).clone());
        wasi.stderr(self.stderr.insert(Tail::default()).clone());
    }

    fn end_call(&mut self, plugin: &PluginInfo) {
        for (stream, tail) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            let Some((kept, dropped)) = tail.as_ref().map(Tail::read) else { continue };
            if kept.trim().is_empty() {
                continue;
            }
            let cut = if dropped > 0 { format!("[{dropped} earlier bytes dropped] ") } else { String::new() };
            // Indented, so that a guest's line cannot be mistaken for one of the host's.
            let lines = text::printable(&plugin.mask.text(kept.trim())).replace('\n', "\n    ");
            tracing::info!(target: "toolcrib::guest", "{} ({stream}): {cut}{lines}", plugin.id);
        }
    }
}

/// An output stream that keeps only its last `MAX_KEPT` bytes.
#[derive(Clone, Default)]
struct Tail(Arc<Mutex<Buffer>>);

#[derive(Default)]
struct Buffer {
    kept: Vec<u8>,
    total_written: usize,
    /// The start of the latest panic that is no longer in `kept`.
    dropped_panic: Vec<u8>,
}

impl Tail {
    fn push(&self, bytes: &[u8]) {
        let Buffer { kept, total_written, dropped_panic } = &mut *lock(&self.0);
        *total_written = total_written.saturating_add(bytes.len());
        for part in bytes.chunks(MAX_KEPT) {
            kept.extend_from_slice(part);
            // Trimming on every write would copy the buffer each time.
            if kept.len() <= 2 * MAX_KEPT {
                continue;
            }
            let end = kept.len() - MAX_KEPT;
            // A mark that starts before the cut counts, even if it ends after it.
            let find = |mark: &str| memchr::memmem::rfind(&kept[..end + mark.len() - 1], mark.as_bytes());
            if let Some(start) = PANIC_MARKS.into_iter().find_map(find) {
                *dropped_panic = kept[start..start + MAX_KEPT].to_vec();
            }
            kept.drain(..end);
        }
    }

    /// Returns the text that was kept, and the number of bytes that were dropped before it.
    fn read(&self) -> (String, usize) {
        let Buffer { kept, total_written, .. } = &*lock(&self.0);
        let kept = &kept[kept.len().saturating_sub(MAX_KEPT)..];
        (String::from_utf8_lossy(kept).into_owned(), total_written - kept.len())
    }
}

impl IsTerminal for Tail {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Tail {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }
}

impl OutputStream for Tail {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.push(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(64 << 10)
    }
}

#[wasmtime_wasi::async_trait]
impl Pollable for Tail {
    async fn ready(&mut self) {}
}

impl AsyncWrite for Tail {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.push(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_stream_keeps_its_end_and_counts_what_it_dropped() {
        let tail = Tail::default();
        for _ in 0..5 {
            tail.push(&[b'.'; MAX_KEPT]);
        }
        tail.push(b"end");
        let (kept, dropped) = tail.read();
        assert!(kept.ends_with(".end"));
        assert_eq!((kept.len(), dropped), (MAX_KEPT, 4 * MAX_KEPT + 3));
    }
}
