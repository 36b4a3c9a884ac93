//! Standard input and output for the runtime.
//!
//! tokio's own pass each read and write to another thread, which takes longer than a sandboxed call.
//! A client's pipes and sockets can be polled, so on Unix they are.

use std::io::{self, Read};

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};

pub type Input = Box<dyn AsyncRead + Send + Unpin>;
pub type Output = Box<dyn AsyncWrite + Send + Unpin>;

pub fn input() -> io::Result<Input> {
    #[cfg(unix)]
    if let Some(polled) = unix::Polled::input() {
        return Ok(Box::new(polled));
    }
    // A read cannot be interrupted, and one in tokio's pool would hold up the runtime's shutdown.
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
    use std::os::fd::{AsFd, AsRawFd};
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    use std::pin::Pin;
    use std::task::{Context, Poll, ready};

    use tokio::io::unix::AsyncFd;
    use tokio::io::{AsyncRead, AsyncWrite, Interest, ReadBuf};

    /// A copy of a standard stream that does not block. Dropping it puts the stream back as it was.
    pub struct Polled {
        file: AsyncFd<File>,
        was_blocking: bool,
        is_output: bool,
    }

    impl Polled {
        pub fn input() -> Option<Polled> {
            Polled::new(&io::stdin(), Interest::READABLE)
        }

        /// Takes standard output for the protocol, and points descriptor 1 at standard error.
        pub fn output() -> Option<Polled> {
            let _ = io::stdout().flush();
            let mut polled = Polled::new(&io::stdout(), Interest::WRITABLE)?;
            // SAFETY: it takes no pointer, and descriptor 1 is replaced in one step, so stays open.
            polled.is_output = unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) } != -1;
            Some(polled)
        }

        fn new(stream: &dyn AsFd, interest: Interest) -> Option<Polled> {
            let copy = |stream: &dyn AsFd| stream.as_fd().try_clone_to_owned().map(File::from).ok();
            let file = copy(stream)?;
            let (own, errors) = (file.metadata().ok()?, copy(&io::stderr())?.metadata().ok()?);
            // The mode is shared with every copy, and `eprintln!` panics where it would block.
            let is_errors = (own.dev(), own.ino()) == (errors.dev(), errors.ino());
            if is_errors || !(own.file_type().is_fifo() || own.file_type().is_socket()) {
                return None;
            }
            // SAFETY: the `AsyncFd` owns this copy of the descriptor, which nothing replaces or closes.
            let file = unsafe { AsyncFd::register_with_interest(file, interest) }.ok()?;
            let was_blocking = set_blocking(file.get_ref(), false)?;
            Some(Polled { file, was_blocking, is_output: false })
        }
    }

    /// Returns the mode that it had.
    fn set_blocking(file: &File, blocks: bool) -> Option<bool> {
        // SAFETY: `file` keeps the descriptor open, and this command takes no pointer.
        let flags = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GETFL) };
        let wanted = if blocks { flags & !libc::O_NONBLOCK } else { flags | libc::O_NONBLOCK };
        // SAFETY: as above.
        let is_set = flags != -1 && unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETFL, wanted) } != -1;
        is_set.then_some(flags & libc::O_NONBLOCK == 0)
    }

    impl Drop for Polled {
        fn drop(&mut self) {
            if self.was_blocking {
                set_blocking(self.file.get_ref(), true);
            }
            if self.is_output {
                let _ = io::stdout().flush();
                // SAFETY: `self.file` is still open, and descriptor 1 is replaced in one step.
                unsafe { libc::dup2(self.file.as_raw_fd(), libc::STDOUT_FILENO) };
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
