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
    let _ = OWNER.compare_exchange(0, std::process::id(), Ordering::Relaxed, Ordering::Relaxed);
    check()
}

pub fn check() -> Result<(), Problem> {
    if OWNER.load(Ordering::Relaxed) == std::process::id() {
        return Ok(());
    }
    let message = "this process was forked from one that had opened a registry, so it cannot use toolcrib";
    Err(Problem::new(ProblemKind::System, message).with_help(
        "open registries only after the fork: run gunicorn without --preload, or start workers with \
         multiprocessing's \"spawn\" or \"forkserver\" method",
    ))
}

/// A value that a forked process can neither use nor drop. Dropping could stop the parent's servers.
pub struct Unforked<T>(Option<T>);

impl<T> Unforked<T> {
    pub fn new(value: T) -> Unforked<T> {
        Unforked(Some(value))
    }

    pub fn get(&self) -> Result<&T, Problem> {
        check().map(|()| self.0.as_ref().expect("it is empty only while it is dropped"))
    }
}

impl<T> Drop for Unforked<T> {
    fn drop(&mut self) {
        if check().is_err() {
            std::mem::forget(self.0.take());
        }
    }
}
