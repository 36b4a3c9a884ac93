//! Lets a guest replace a file in one step, by writing a draft and renaming it.
//!
//! WASI cannot set permissions, and a guest that is stopped cannot clean up. So the host does both for a
//! new file whose name ends in [`SUFFIX`].

use std::fs::{File, Permissions};
use std::io;
use std::sync::Arc;

const SUFFIX: &str = ".toolcrib-draft";

/// The drafts that one call has created and not renamed.
#[derive(Default)]
pub(super) struct Drafts(Vec<Draft>);

#[derive(Clone)]
pub(super) struct Draft {
    dir: Arc<File>,
    path: String,
    file: Arc<File>,
    /// What the system gives a new file in this directory.
    usual: Permissions,
}

pub(super) fn is_draft(path: &str) -> bool {
    path.ends_with(SUFFIX)
}

impl Drafts {
    /// Makes a new draft private, since it may be the next version of a private file.
    pub fn add(&mut self, dir: Arc<File>, path: String, file: Arc<File>) -> io::Result<()> {
        let usual = file.metadata()?.permissions();
        // FAT and some shared folders refuse this, and have no permissions to keep.
        #[cfg(unix)]
        let _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
        self.0.push(Draft { dir, path, file, usual });
        Ok(())
    }

    /// The draft that has the same name as the file at `path`.
    pub fn find(&self, path: &str) -> Option<Draft> {
        self.0.iter().rfind(|draft| draft.path.rsplit('/').next() == path.rsplit('/').next()).cloned()
    }

    /// Forgets a draft that the guest has renamed or deleted.
    pub fn forget(&mut self, gone: &Draft) {
        self.0.retain(|draft| !Arc::ptr_eq(&draft.file, &gone.file));
    }

    pub fn delete_all(&mut self) {
        for Draft { dir, path, .. } in self.0.drain(..) {
            // The guest may have moved its directory.
            let _ = cap_primitives::fs::remove_file(&dir, path.as_ref());
        }
    }
}

impl Draft {
    /// Readies the draft to be renamed to `path` in `dir`. This blocks.
    pub fn prepare_to_replace(&self, dir: &File, path: &str) -> io::Result<()> {
        let permissions = inherit(&self.file, dir, path).unwrap_or_else(|| self.usual.clone());
        if self.file.metadata()?.permissions() != permissions {
            self.file.set_permissions(permissions)?;
        }
        // Otherwise a crash could leave the name with only a part of the content.
        self.file.sync_all()
    }
}

/// Gives `draft` the owner and the access control list of the file at `path`, as far as this process may.
/// Returns that file's permissions, if there is such a file.
#[cfg(unix)]
fn inherit(draft: &File, dir: &File, path: &str) -> Option<Permissions> {
    use std::os::unix::fs::{PermissionsExt, fchown};

    use cap_primitives::fs::{FollowSymlinks, MetadataExt, stat};

    let old = stat(dir, path.as_ref(), FollowSymlinks::No).ok().filter(|old| old.is_file())?;
    #[cfg(target_os = "linux")]
    let _ = copy_access_list(draft, dir, path);
    let _ = fchown(draft, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(draft, None, Some(old.gid())));
    // Without setuid and setgid, which a write in place clears too.
    Some(Permissions::from_mode(old.mode() & !0o7000))
}

#[cfg(not(unix))]
fn inherit(_: &File, _: &File, _: &str) -> Option<Permissions> {
    None
}

#[cfg(target_os = "linux")]
fn copy_access_list(draft: &File, dir: &File, path: &str) -> io::Result<()> {
    use cap_primitives::fs::{OpenOptions, OpenOptionsExt, open};
    use rustix::fs::{XattrFlags, fgetxattr, fremovexattr, fsetxattr};

    const NAME: &str = "system.posix_acl_access";
    let old = open(dir, path.as_ref(), OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK))?;
    let mut list = vec![0; 64 << 10];
    Ok(match fgetxattr(&old, NAME, &mut list[..]) {
        Ok(size) => fsetxattr(draft, NAME, &list[..size], XattrFlags::empty()),
        // The draft may have got one from its directory.
        Err(_) => fremovexattr(draft, NAME),
    }?)
}
