//! Wakes an event loop from any thread without the GIL, by writing to a socket that the loop reads.

use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;

#[cfg(unix)]
type Socket = std::os::unix::net::UnixStream;
#[cfg(windows)]
type Socket = std::net::TcpStream;

#[pyclass(frozen, module = "toolcrib_host._native")]
pub struct Bell(Arc<Shared>);

struct Shared {
    socket: Socket,
    tickets: Mutex<Vec<u64>>,
}

#[pymethods]
impl Bell {
    #[new]
    fn new(socket: &Bound<PyAny>) -> PyResult<Bell> {
        let raw = socket.call_method0("detach")?.extract()?;
        // SAFETY: `socket.detach` gives up an open socket, which nothing else will use or close.
        #[cfg(unix)]
        let socket = unsafe { std::os::fd::FromRawFd::from_raw_fd(raw) };
        // SAFETY: as above.
        #[cfg(windows)]
        let socket = unsafe { std::os::windows::io::FromRawSocket::from_raw_socket(raw) };
        Ok(Bell(Arc::new(Shared { socket, tickets: Mutex::default() })))
    }

    fn take(&self) -> Vec<u64> {
        std::mem::take(&mut self.0.tickets.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Bell {
    pub fn ringer(&self, ticket: u64) -> impl FnOnce() + Send + 'static {
        let shared = self.0.clone();
        move || {
            let mut tickets = shared.tickets.lock().unwrap_or_else(PoisonError::into_inner);
            tickets.push(ticket);
            let is_first = tickets.len() == 1;
            drop(tickets);
            // One byte stands for all the tickets, so the socket never fills. A write fails only if the
            // loop is gone.
            if is_first {
                let _ = (&shared.socket).write(&[0]);
            }
        }
    }
}
