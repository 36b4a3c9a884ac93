//! Folders and files that are their owner's alone.

use std::fs::{DirBuilder, Metadata};
use std::io;
use std::path::Path;

/// Makes `dir` and its missing parents, closed to other users.
pub fn create(dir: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(dir)
}

/// Whether no user but this one, or root, can have written the file.
#[cfg(unix)]
pub fn is_trusted(file: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: `geteuid` takes nothing, touches no memory and cannot fail.
    let user = unsafe { libc::geteuid() };
    (file.uid() == user || file.uid() == 0) && file.mode() & 0o022 == 0
}

/// Elsewhere the user's profile folder does this.
#[cfg(not(unix))]
pub fn is_trusted(_: &Metadata) -> bool {
    true
}
