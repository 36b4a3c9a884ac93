//! Asynchronous standard input and output.
//!
//! tokio's `stdin` and `stdout` hand each read and write to another thread, which takes longer than
//! a sandboxed call. So on Unix, a stream that is a pipe or a socket is polled directly.

use std::io::{self, Read};

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

pub type Input = Box<dyn AsyncRead + Send + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

pub fn input() -> io::Result<Input> {
    #[cfg(unix)]
    if let Some(polled) = unix::Polled::input() {
        return Ok(Box::new(polled));
    }
    // A blocking read cannot be interrupted, and in tokio's pool it would delay the runtime's
    // shutdown. So it gets a thread of its own.
    let (input, mut feed) = tokio::io::duplex(64 << 10);
    let runtime = tokio::runtime::Handle::current();
    std::thread::Builder::new().name("toolcrib-stdin".into()).spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        loop {
            match io::stdin().read(&mut buffer) {
                Ok(count @ 1..) if runtime.block_on(feed.write_all(&buffer[..count])).is_ok() => {}
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => return,
            }
        }
    })?;
    Ok(Box::new(input))
}

pub fn output() -> Output {
    #[cfg(unix)]
    if let Some(polled) = unix::Polled::output() {
        return Box::new(polled);
    }
    Box::new(tokio::io::stdout())
}

#[cfg(unix)]
mod unix {
    use std::fs::File;
    use std::io::{self, Read, Write};
    use std::os::fd::AsFd;
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    use std::pin::Pin;
    use std::task::{Context, Poll, ready};

    use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
    use rustix::stdio::dup2_stdout;
    use tokio::io::unix::AsyncFd;
    use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};

    /// A non-blocking duplicate of a standard stream. Dropping it restores the stream.
    pub struct Polled {
        file: AsyncFd<File>,
        was_blocking: bool,
        redirected_stdout: bool,
    }

    impl Polled {
        pub fn input() -> Option<Polled> {
            Polled::new(&io::stdin(), Interest::READABLE)
        }

        /// Takes standard output for the protocol, and points descriptor 1 at standard error.
        pub fn output() -> Option<Polled> {
            let _ = io::stdout().flush();
            let mut polled = Polled::new(&io::stdout(), Interest::WRITABLE)?;
            polled.redirected_stdout = dup2_stdout(io::stderr()).is_ok();
            Some(polled)
        }

        fn new(stream: &dyn AsFd, interest: Interest) -> Option<Polled> {
            let copy = |stream: &dyn AsFd| stream.as_fd().try_clone_to_owned().map(File::from).ok();
            let file = copy(stream)?;
            let metadata = file.metadata().ok()?;
            let stderr = copy(&io::stderr())?.metadata().ok()?;
            // Duplicates share the non-blocking mode, and `eprintln!` panics if a write would block.
            // So a stream that is also standard error must stay blocking.
            let is_stderr = (metadata.dev(), metadata.ino()) == (stderr.dev(), stderr.ino());
            if is_stderr || !(metadata.file_type().is_fifo() || metadata.file_type().is_socket()) {
                return None;
            }
            // SAFETY: the `AsyncFd` owns this copy of the descriptor, which nothing replaces or closes.
            let file = unsafe { AsyncFd::register_with_interest(file, interest) }.ok()?;
            let was_blocking = set_blocking(file.get_ref(), false).ok()?;
            Some(Polled { file, was_blocking, redirected_stdout: false })
        }
    }

    /// Sets the file's mode, and returns whether it was blocking before.
    fn set_blocking(file: &File, blocking: bool) -> io::Result<bool> {
        let flags = fcntl_getfl(file)?;
        fcntl_setfl(file, if blocking { flags - OFlags::NONBLOCK } else { flags | OFlags::NONBLOCK })?;
        Ok(!flags.contains(OFlags::NONBLOCK))
    }

    impl Drop for Polled {
        fn drop(&mut self) {
            if self.was_blocking {
                let _ = set_blocking(self.file.get_ref(), true);
            }
            if self.redirected_stdout {
                let _ = io::stdout().flush();
                let _ = dup2_stdout(self.file.get_ref());
            }
        }
    }

    impl AsyncRead for Polled {
        fn poll_read(
            self: Pin<&mut Self>,
            cx: &mut Context<'_>,
            buffer: &mut ReadBuf<'_>,
        ) -> Poll<io::Result<()>> {
            loop {
                let mut ready = ready!(self.file.poll_read_ready(cx))?;
                if let Ok(read) = ready.try_io(|file| file.get_ref().read(buffer.initialize_unfilled())) {
                    return Poll::Ready(read.map(|count| buffer.advance(count)));
                }
            }
        }
    }

    impl AsyncWrite for Polled {
        fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
            loop {
                let mut ready = ready!(self.file.poll_write_ready(cx))?;
                if let Ok(written) = ready.try_io(|file| file.get_ref().write(bytes)) {
                    return Poll::Ready(written);
                }
            }
        }

        fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
            Poll::Ready(Ok(()))
        }

        fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
            Poll::Ready(Ok(()))
        }
    }
}
