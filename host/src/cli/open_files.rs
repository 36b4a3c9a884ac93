//! The process's limit on open files.

/// The usual soft limits, 256 and 1,024, are less than the connections that a server may have, or the downloads
/// that `sync` may hold.
pub fn raise_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, getrlimit, setrlimit};
        /// The most that macOS allows.
        const WANTED: u64 = 10_240;
        let mut limit = getrlimit(Resource::Nofile);
        limit.current =
            limit.current.map(|current| current.max(limit.maximum.map_or(WANTED, |hard| hard.min(WANTED))));
        let _ = setrlimit(Resource::Nofile, limit);
    }
}
