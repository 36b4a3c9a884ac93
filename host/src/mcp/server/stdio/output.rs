//! Buffers messages for the client, one JSON document on each line.

use std::collections::VecDeque;
use std::io;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use serde::Serialize;
use tokio::io::AsyncWriteExt;

use crate::mcp::server::streams::Output;

/// The capacity that the buffer keeps after a flush, so that a burst does not pin memory.
const RETAINED_CAPACITY: usize = 64 << 10;

pub struct OutputBuffer {
    stream: Output,
    /// These come before `latest`. A large answer is one of them, so that it is not copied.
    chunks: VecDeque<Bytes>,
    latest: BytesMut,
    unsent: usize,
    needs_flush: bool,
}

impl OutputBuffer {
    pub fn new(stream: Output) -> OutputBuffer {
        OutputBuffer {
            stream,
            chunks: VecDeque::new(),
            latest: BytesMut::new(),
            unsent: 0,
            needs_flush: false,
        }
    }

    pub fn len(&self) -> usize {
        self.unsent
    }

    pub fn is_empty(&self) -> bool {
        !self.needs_flush
    }

    /// Appends a whole message, or nothing if it cannot be serialized.
    pub fn push(&mut self, message: &impl Serialize) {
        let start = self.latest.len();
        match serde_json::to_writer((&mut self.latest).writer(), message) {
            Ok(()) => self.end_line(self.latest.len() - start),
            Err(error) => {
                self.latest.truncate(start);
                tracing::error!("a message could not be written: {error}");
            }
        }
    }

    pub fn push_serialized(&mut self, message: Bytes) {
        let length = message.len();
        self.chunks.extend([self.latest.split().freeze(), message]);
        self.end_line(length);
    }

    fn end_line(&mut self, length: usize) {
        self.latest.put_u8(b'\n');
        self.unsent += length + 1;
        self.needs_flush = true;
    }

    /// Writes some of the buffer, and flushes the stream after the last of it. It is cancel safe.
    pub async fn write_some(&mut self) -> io::Result<()> {
        while self.chunks.pop_front_if(|chunk| chunk.is_empty()).is_some() {}
        if self.unsent > 0 {
            let count = match self.chunks.front_mut() {
                Some(chunk) => self.stream.write(chunk).await.inspect(|count| chunk.advance(*count))?,
                None => self.stream.write(&self.latest).await.inspect(|count| self.latest.advance(*count))?,
            };
            if count == 0 {
                return Err(io::ErrorKind::WriteZero.into());
            }
            self.unsent -= count;
        }
        if self.unsent == 0 {
            self.stream.flush().await?;
            self.needs_flush = false;
            if self.latest.try_reclaim(RETAINED_CAPACITY + 1) {
                self.latest = BytesMut::new();
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::AsyncReadExt;

    use super::*;

    #[tokio::test]
    async fn a_cancelled_write_neither_loses_nor_repeats_bytes() {
        let (writer, mut reader) = tokio::io::duplex(4);
        let mut buffer = OutputBuffer::new(Box::new(writer));
        buffer.push(&"first");
        buffer.write_some().await.unwrap();
        assert!(buffer.write_some().now_or_never().is_none(), "the message does not fit in the pipe");
        buffer.push_serialized("2".into());
        buffer.push(&"third");

        let mut received = String::new();
        let flush_and_close = async move {
            while !buffer.is_empty() {
                buffer.write_some().await?;
            }
            Ok(())
        };
        tokio::try_join!(flush_and_close, reader.read_to_string(&mut received)).unwrap();
        assert_eq!(received, "\"first\"\n2\n\"third\"\n");
    }
}
