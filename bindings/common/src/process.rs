//! Keeps a forked process away from what it inherited.
//!
//! A fork copies no threads, so a call in the child would wait for ever. Nor can the child start afresh: it
//! shares its parent's SQLite locks, and its random numbers would repeat those of its siblings.

use std::sync::atomic::{AtomicU32, Ordering};

use toolcrib::{Problem, ProblemKind};

/// The id of the process that opened the first registry, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Fails in a fork of a process that has opened a registry.
pub fn claim() -> Result<(), Problem> {
    let first = OWNER.compare_exchange(0, std::process::id(), Ordering::Relaxed, Ordering::Relaxed);
    first.map(drop).or_else(require_process)
}

pub fn check() -> Result<(), Problem> {
    require_process(OWNER.load(Ordering::Relaxed))
}

fn require_process(id: u32) -> Result<(), Problem> {
    if id == std::process::id() {
        return Ok(());
    }
    let message = "this process was forked from one that had opened a registry, so it cannot use toolcrib";
    Err(Problem::new(ProblemKind::System, message).with_help(
        "open registries only after the fork: run gunicorn without --preload, or start workers with \
         multiprocessing's \"spawn\" or \"forkserver\" method",
    ))
}

/// A value that a later fork can neither use nor drop. Dropping could stop the parent's servers.
pub struct Unforked<T> {
    value: Option<T>,
    process: u32,
}

impl<T> Unforked<T> {
    pub fn new(value: T) -> Unforked<T> {
        Unforked { value: Some(value), process: std::process::id() }
    }

    pub fn get(&self) -> Result<&T, Problem> {
        require_process(self.process)
            .map(|()| self.value.as_ref().expect("it is empty only while it is dropped"))
    }
}

impl<T> Drop for Unforked<T> {
    fn drop(&mut self) {
        if self.get().is_err() {
            std::mem::forget(self.value.take());
        }
    }
}
