//! Buffers messages for the client, one JSON document on each line.

use std::io;

use serde::Serialize;
use tokio::io::AsyncWriteExt;

use crate::mcp::server::streams::Output;

/// The capacity that the buffer keeps after a flush, so that one large message does not pin memory.
const RETAINED_CAPACITY: usize = 64 << 10;

pub struct OutputBuffer {
    stream: Output,
    bytes: Vec<u8>,
    /// How many of `bytes` an unfinished flush has already written.
    written: usize,
}

impl OutputBuffer {
    pub fn new(stream: Output) -> OutputBuffer {
        OutputBuffer { stream, bytes: Vec::new(), written: 0 }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Appends a whole message, or nothing if it cannot be serialized.
    pub fn push(&mut self, message: &impl Serialize) {
        let start = self.bytes.len();
        match serde_json::to_writer(&mut self.bytes, message) {
            Ok(()) => self.bytes.push(b'\n'),
            Err(error) => {
                self.bytes.truncate(start);
                tracing::error!("a message could not be written: {error}");
            }
        }
    }

    /// Writes out the whole buffer. It is cancel safe: the next flush resumes where this one stopped.
    pub async fn flush(&mut self) -> io::Result<()> {
        while self.written < self.bytes.len() {
            match self.stream.write(&self.bytes[self.written..]).await? {
                0 => return Err(io::ErrorKind::WriteZero.into()),
                count => self.written += count,
            }
        }
        self.stream.flush().await?;
        self.written = 0;
        self.bytes.clear();
        self.bytes.shrink_to(RETAINED_CAPACITY);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn a_cancelled_flush_neither_loses_nor_repeats_bytes() {
        let (writer, mut reader) = tokio::io::duplex(4);
        let mut buffer = OutputBuffer::new(Box::new(writer));
        buffer.push(&"first");
        assert!(buffer.flush().now_or_never().is_none(), "the message does not fit in the pipe");
        buffer.push(&"second");

        let mut received = String::new();
        let flush_and_close = async move { buffer.flush().await };
        tokio::try_join!(flush_and_close, reader.read_to_string(&mut received)).unwrap();
        assert_eq!(received, "\"first\"\n\"second\"\n");
    }
}
