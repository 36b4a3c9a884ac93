//! The hidden directory in a plugin folder, which has what is true of this copy of the folder only.

use std::path::{Path, PathBuf};

use super::lock::{Digest, Locked};
use crate::sandbox::Hash;
use crate::tool::text_file;

pub(crate) struct Local(pub PathBuf);

impl Local {
    pub fn of(plugin_dir: &Path) -> Local {
        Local(plugin_dir.join(".toolcrib-local"))
    }

    /// A lock with the one entry that a command is installing or removing. A plugin and the lock cannot be replaced in one
    /// step, and this covers the moment between the two.
    pub fn pending(&self) -> PathBuf {
        self.0.join("pending.lock")
    }

    /// A server's build never gives the same bytes twice. So that `sync` need not change the lock, this file
    /// has the lock's digest, and then the digest of the build that `sync` made from that entry.
    pub fn receipt(&self, id: &str) -> PathBuf {
        self.0.join(format!("{id}.built"))
    }

    /// The contents that `locked` allows for the plugin's file.
    pub fn allowed(&self, id: &str, locked: &Locked) -> Vec<Hash> {
        let rebuilt = locked.build.as_ref().and_then(|_| {
            let receipt = text_file::read(&self.receipt(id), 256).ok()?;
            let (original, rebuilt) = receipt.trim().split_once(' ')?;
            Digest::parse(rebuilt).filter(|_| Digest::parse(original) == Some(locked.digest))
        });
        [locked.digest].into_iter().chain(rebuilt).map(|digest| digest.0).collect()
    }
}
