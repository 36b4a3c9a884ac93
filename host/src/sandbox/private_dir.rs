//! Directories and files that other users cannot write.

use std::fs::{DirBuilder, Metadata};
use std::io;
use std::path::Path;

/// Creates `dir` and its missing parents, with no access for other users.
pub fn create(dir: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(dir)
}

/// Whether only this user or root can have written the file.
#[cfg(unix)]
pub fn is_trusted(file: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    let user = rustix::process::geteuid().as_raw();
    (file.uid() == user || file.uid() == 0) && file.mode() & 0o022 == 0
}

/// On other systems, the permissions of the user's profile folder keep other users out.
#[cfg(not(unix))]
pub fn is_trusted(_: &Metadata) -> bool {
    true
}
