//! Returns freed memory to the system. glibc keeps it for the thread that allocated it, so without this
//! each thread could hold on to a whole budget.

use std::sync::atomic::{AtomicUsize, Ordering};

/// How much may be freed between two releases.
const RELEASE_AFTER: usize = 16 << 20;

static FREED: AtomicUsize = AtomicUsize::new(0);

pub(super) fn count_freed(bytes: usize) {
    FREED.fetch_add(bytes, Ordering::Relaxed);
}

/// It can take tens of milliseconds, so it must not run on the runtime's threads.
pub(super) fn release_if_due() {
    if FREED.load(Ordering::Relaxed) >= RELEASE_AFTER {
        release_free_memory();
    }
}

pub(crate) fn release_free_memory() {
    FREED.store(0, Ordering::Relaxed);
    // Neither std nor rustix wraps this, because it belongs to glibc's allocator.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` takes no pointer, and locks each arena as `malloc` does.
    unsafe {
        libc::malloc_trim(0);
    }
}
