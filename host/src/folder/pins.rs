//! Follows a folder's lock, and says which bytes each locked plugin may have.

use std::collections::BTreeMap;
use std::path::Path;

use super::local::Local;
use super::lock::{self, LOCK_FILE, Lock};
use crate::sandbox::Hash;
use crate::tool::Problem;

#[derive(Default)]
pub(super) struct Pins {
    /// The last lock that was valid, with its text. A folder with no lock has an empty one.
    last_good: Option<(Option<String>, Lock)>,
    allowed: BTreeMap<String, Vec<Hash>>,
    /// What a command is installing or removing at this moment.
    pending: Lock,
}

impl Pins {
    /// Reads the lock again. If it is invalid, the last good one stays in force. It blocks.
    pub fn refresh(&mut self, dir: &Path) -> Result<(), Problem> {
        let (local, path) = (Local::of(dir), dir.join(LOCK_FILE));
        // Read first, because a command deletes it after it has replaced the lock.
        let pending = lock::read_lock(&local.pending()).ok().flatten().unwrap_or_default();
        let text = lock::read_text(&path)?;
        let (_, lock) = match &self.last_good {
            Some(last_good) if last_good.0 == text => last_good,
            _ => {
                let lock = text.as_ref().map(|text| lock::parse_lock(text, &path)).transpose()?;
                self.last_good.insert((text, lock.unwrap_or_default()))
            }
        };
        let allowed = lock.iter().map(|(id, locked)| {
            let mut hashes = local.allowed(id, locked);
            hashes.extend(pending.get(id).map(|next| next.digest.0));
            (id.clone(), hashes)
        });
        self.allowed = allowed.collect();
        self.pending = pending;
        Ok(())
    }

    /// Until a lock has been read, any plugin could be a locked one.
    pub fn are_known(&self) -> bool {
        self.last_good.is_some()
    }

    /// The plugins whose files should be in the folder.
    pub fn expected(&self) -> impl Iterator<Item = &String> {
        self.allowed.keys().filter(|id| !self.pending.contains_key(*id))
    }

    /// It is empty if the plugin is not locked.
    pub fn of(&self, id: &str) -> &[Hash] {
        self.allowed.get(id).map_or(&[], Vec::as_slice)
    }
}

/// The help for a locked file that is not what it should be.
pub(super) const RESTORE: &str =
    "run `toolcrib sync` to restore it, or if you trust this file, `toolcrib add --replace` it";

/// The caller puts the file's name before the problem's message.
pub(super) fn check(allowed: &[Hash], hash: Hash) -> Result<(), Problem> {
    match allowed.first() {
        Some(locked) if !allowed.contains(&hash) => Err(Problem::plugin(
            format_args!("does not match {LOCK_FILE}: it is {hash}, not {locked}"),
            RESTORE,
        )),
        _ => Ok(()),
    }
}
