//! A guest's standard output and error. They go to the log when the call ends, and never to the
//! host's own.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use bytes::Bytes;
use tokio::io::AsyncWrite;
use wasmtime_wasi::WasiCtxBuilder;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};

use crate::sandbox::instance::Policy;
use crate::tool::{lock, text};

/// Bytes kept of each stream. They are the last ones, because that is where a panic's message is.
const MAX_KEPT: usize = 16 << 10;

/// Standard output and standard error, once the guest has touched WASI.
#[derive(Default)]
pub(in crate::sandbox) struct Capture(Option<[Tail; 2]>);

#[derive(Clone, Default)]
struct Tail(Arc<Mutex<(Vec<u8>, usize)>>);

impl Capture {
    pub fn attach(&mut self, builder: &mut WasiCtxBuilder) {
        let [stdout, stderr] = self.0.get_or_insert_default().clone();
        builder.stdout(stdout).stderr(stderr);
    }

    pub fn stderr(&self) -> String {
        self.0.as_ref().map(|[_, stderr]| stderr.read().0).unwrap_or_default()
    }

    pub fn log(&self, policy: &Policy) {
        for (stream, tail) in ["stdout", "stderr"].into_iter().zip(self.0.iter().flatten()) {
            let (kept, dropped) = tail.read();
            if !kept.trim().is_empty() {
                let cut =
                    if dropped > 0 { format!("[{dropped} earlier bytes dropped] ") } else { String::new() };
                // Indented, so that a guest's line cannot pose as one of the host's.
                let lines = text::printable(&policy.mask.text(kept.trim())).replace('\n', "\n    ");
                tracing::info!(target: "toolcrib::guest", "{} ({stream}): {cut}{lines}", policy.id);
            }
        }
    }
}

impl Tail {
    fn push(&self, bytes: &[u8]) {
        let (kept, written) = &mut *lock(&self.0);
        *written = written.saturating_add(bytes.len());
        kept.extend_from_slice(&bytes[bytes.len().saturating_sub(MAX_KEPT)..]);
        if kept.len() > 2 * MAX_KEPT {
            kept.drain(..kept.len() - MAX_KEPT);
        }
    }

    /// The text, and the number of bytes before it.
    fn read(&self) -> (String, usize) {
        let (kept, written) = &*lock(&self.0);
        let kept = &kept[kept.len().saturating_sub(MAX_KEPT)..];
        (String::from_utf8_lossy(kept).into_owned(), written - kept.len())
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
