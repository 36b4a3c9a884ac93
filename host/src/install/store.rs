//! Changes the plugin folder and its lock, one command at a time, and safely against a kill.
//!
//! A plugin is installed in four steps:
//!
//! 1. Its file and the new lock are written to the folder's hidden directory.
//! 2. Its entry is written there as the pending lock. A host now accepts the old bytes or the new.
//! 3. The file is renamed into the folder. Before this nothing has changed, and after it the plugin is installed.
//! 4. The new lock is renamed into place, and the pending one is deleted.
//!
//! If a command finds a pending lock, it completes step 4 if step 3 took place, and otherwise discards it.
//! A plugin is removed in the same way: its present entry is pending, and step 3 deletes its file.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::staged::{Staged, digest_of};
use crate::folder::listing;
use crate::folder::local::Local;
use crate::folder::lock::{Digest, LOCK_FILE, LOCK_VERSION, Lock, Locked, MAX_LOCK_SIZE, read_lock};
use crate::tool::{Problem, ProblemKind, text};

/// What the folder had for one id when a command looked.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    /// The plugin's id.
    pub id: String,
    /// Its file, or where that would be.
    pub file: PathBuf,
    /// Whether there is something at that path.
    pub has_file: bool,
    /// The file's digest, if it can be read.
    pub digest: Option<Digest>,
    /// Its entry in the lock.
    pub locked: Option<Locked>,
    /// Whether it is locked, and its file is what the lock allows.
    pub is_intact: bool,
}

/// Whether the lock in `dir` lists the plugin `name`.
pub fn is_locked(dir: &Path, name: &str) -> Result<bool, Problem> {
    Ok(read_lock(&dir.join(LOCK_FILE))?.is_some_and(|lock| lock.contains_key(&listing::plugin_id(name))))
}

/// The plugin folder.
pub(super) struct Store {
    pub dir: PathBuf,
    local: Local,
}

impl Store {
    pub fn new(dir: PathBuf) -> Store {
        Store { local: Local::of(&dir), dir }
    }

    /// It is `None` if the folder has no lock.
    pub fn lock(&self) -> Result<Option<Lock>, Problem> {
        if self.local.pending().exists() {
            self.exclusively(|| Ok(()))?;
        }
        read_lock(&self.dir.join(LOCK_FILE))
    }

    pub fn files(&self) -> Result<Vec<PathBuf>, Problem> {
        match listing::list(&self.dir) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            listed => listed.map_err(|error| self.failed("read", error)),
        }
    }

    /// `files` are the folder's.
    pub fn slot(&self, id: &str, lock: &Lock, files: &[PathBuf]) -> Slot {
        let found = files.iter().find(|file| listing::id_of(file) == id);
        let (digest, locked) = (found.and_then(|file| digest_of(file).ok()), lock.get(id).cloned());
        Slot {
            id: id.to_owned(),
            file: found.cloned().unwrap_or_else(|| self.dir.join(format!("{id}.wasm"))),
            has_file: found.is_some(),
            is_intact: digest
                .zip(locked.as_ref())
                .is_some_and(|(it, locked)| self.local.allowed(id, locked).contains(&it.0)),
            digest,
            locked,
        }
    }

    /// Puts `staged` in the slot, and `locked` in the lock.
    pub fn install(&self, slot: &Slot, staged: &Staged, locked: &Locked) -> Result<(), Problem> {
        self.exclusively(|| {
            let (mut lock, now) = self.look_again(slot)?;
            if now.locked.as_ref() == Some(locked) && now.is_intact {
                return Ok(());
            }
            check_unchanged(slot, &now)?;
            lock.insert(slot.id.clone(), locked.clone());
            let (whole, pending) =
                (render(&lock)?, render(&Lock::from([(slot.id.clone(), locked.clone())]))?);
            let file = self.stage("plugin", |file| staged.copy_to(file));
            file.and_then(|file| self.commit(slot, &whole, &pending, || rename(&file, &slot.file)))
                .map_err(|error| self.failed("write to", error))
        })
    }

    /// Puts `staged` in the slot, as what its entry in the lock stands for.
    pub fn restore(&self, slot: &Slot, staged: &Staged) -> Result<(), Problem> {
        self.exclusively(|| {
            let (_, now) = self.look_again(slot)?;
            if now.locked == slot.locked && now.is_intact {
                return Ok(());
            }
            check_unchanged(slot, &now)?;
            let steps = || {
                let file = self.stage("plugin", |file| staged.copy_to(file))?;
                if let Some(locked) = slot.locked.as_ref().filter(|locked| locked.build.is_some()) {
                    let receipt =
                        self.stage_text("entry", &format!("{} {}\n", locked.digest, staged.digest()))?;
                    rename(&receipt, &self.local.receipt(&slot.id))?;
                }
                fs::rename(file, &slot.file)
            };
            steps().map_err(|error| self.failed("write to", error))
        })
    }

    /// Deletes the slot's entry, if it has one, and its file unless `keeps_file` is set.
    pub fn remove(&self, slot: &Slot, keeps_file: bool) -> Result<(), Problem> {
        self.exclusively(|| {
            let (mut lock, now) = self.look_again(slot)?;
            check_unchanged(slot, &now)?;
            let Some(entry) = lock.remove_entry(&slot.id) else {
                return remove(&slot.file).map_err(|error| self.failed("write to", error));
            };
            let (rest, pending) = (render(&lock)?, render(&Lock::from([entry]))?);
            let delete = || if keeps_file { Ok(()) } else { remove(&slot.file) };
            self.commit(slot, &rest, &pending, delete).map_err(|error| self.failed("write to", error))
        })
    }

    /// Takes the steps that this file's header lists. `change_file` is step 3.
    fn commit(
        &self,
        slot: &Slot,
        lock: &str,
        pending: &str,
        change_file: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let lock = self.stage_text("lock", lock)?;
        rename(&self.stage_text("entry", pending)?, &self.local.pending())?;
        change_file().inspect_err(|_| drop(fs::remove_file(self.local.pending())))?;
        rename(&lock, &self.dir.join(LOCK_FILE)).map_err(|error| {
            io::Error::other(format!(
                "{error}; the plugin's file has changed, and the next command completes the lock"
            ))
        })?;
        // Neither does any harm if it stays.
        let _ = [self.local.receipt(&slot.id), self.local.pending()].map(|path| remove(&path));
        Ok(())
    }

    /// Runs `work` while no other command can change the folder. It blocks. The system ends the exclusion if
    /// the process is killed.
    pub fn exclusively<T>(&self, work: impl FnOnce() -> Result<T, Problem>) -> Result<T, Problem> {
        let acquire = || {
            fs::create_dir_all(&self.local.0)?;
            let guard = File::options().create(true).append(true).open(self.local.0.join("guard"))?;
            guard.lock()?;
            if let Ok(mut ignored) = File::create_new(self.local.0.join(".gitignore")) {
                ignored.write_all(b"*\n")?;
            }
            Ok(guard)
        };
        let _guard: File = acquire().map_err(|error| self.failed("write to", error))?;
        let outcome = self.settle_pending().and_then(|()| work());
        for name in ["plugin", "lock", "entry"] {
            // This only frees the space that a failure or a kill has left in use.
            let _ = remove(&self.staging(name));
        }
        outcome
    }

    fn settle_pending(&self) -> Result<(), Problem> {
        let Some(pending) = read_lock(&self.local.pending())? else { return Ok(()) };
        let (earlier, files) = (read_lock(&self.dir.join(LOCK_FILE))?.unwrap_or_default(), self.files()?);
        let mut lock = earlier.clone();
        for (id, entry) in pending {
            let slot = self.slot(&id, &earlier, &files);
            if slot.digest == Some(entry.digest) {
                lock.insert(id, entry);
            } else if !slot.has_file && slot.locked == Some(entry) {
                lock.remove(&id);
            }
        }
        if lock != earlier {
            let staged = self.stage_text("lock", &render(&lock)?);
            staged
                .and_then(|staged| rename(&staged, &self.dir.join(LOCK_FILE)))
                .map_err(|error| self.failed("write to", error))?;
        }
        remove(&self.local.pending()).map_err(|error| self.failed("write to", error))
    }

    fn look_again(&self, slot: &Slot) -> Result<(Lock, Slot), Problem> {
        let lock = read_lock(&self.dir.join(LOCK_FILE))?.unwrap_or_default();
        let now = self.slot(&slot.id, &lock, &self.files()?);
        Ok((lock, now))
    }

    fn staging(&self, name: &str) -> PathBuf {
        self.local.0.join(format!("{name}.new"))
    }

    /// Writes a file in the hidden directory, through to the disk, and returns its path.
    fn stage(&self, name: &str, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<PathBuf> {
        let path = self.staging(name);
        // A cloned folder could have a link here, which must not be written through.
        remove(&path)?;
        let mut file = File::create_new(&path)?;
        write(&mut file)?;
        file.sync_all().map(|()| path)
    }

    fn stage_text(&self, name: &str, text: &str) -> io::Result<PathBuf> {
        self.stage(name, |file| file.write_all(text.as_bytes()))
    }

    fn failed(&self, action: &str, error: io::Error) -> Problem {
        Problem::caused_by(
            ProblemKind::System,
            format_args!("cannot {action} the plugin folder {}", self.dir.display()),
            error,
        )
    }
}

/// What the user was shown, and agreed to, was about the earlier state.
fn check_unchanged(earlier: &Slot, now: &Slot) -> Result<(), Problem> {
    if earlier == now {
        return Ok(());
    }
    let message = format_args!("plugin `{}` was changed by something else while this command ran", now.id);
    Err(Problem::plugin(message, "run the command again"))
}

/// Renames a file, and waits for the disk, so that the steps keep their order through a power cut.
fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    // Not every system can sync a directory.
    let _ = to.parent().map(|dir| File::open(dir).and_then(|dir| dir.sync_all()));
    Ok(())
}

fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path)
        .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// Each plugin has a section and each dependency a line, in order, so that changes merge and diff well.
pub(crate) fn render(lock: &Lock) -> Result<String, Problem> {
    let unwritable = |cause: &dyn std::fmt::Display| {
        Problem::new(ProblemKind::System, format_args!("cannot write {LOCK_FILE}: {cause}"))
    };
    let mut text = format!(
        "# Written by toolcrib. `toolcrib sync` makes this folder match it.\nversion = {LOCK_VERSION}\n"
    );
    for (id, locked) in lock {
        let section = format!("plugins.{}", toml_edit::Key::new(id));
        let entry =
            toml::to_string(&Locked { build: None, ..locked.clone() }).map_err(|error| unwritable(&error))?;
        let _ = write!(text, "\n[{section}]\n{entry}");
        let Some(recipe) = &locked.build else { continue };
        let _ = writeln!(text, "\n[{section}.build]");
        let lists = [("arguments", &recipe.arguments), ("env", &recipe.env)]
            .map(|(key, list)| (key, toml::Value::from(list.clone())));
        for (key, value) in recipe.entry.iter().map(|entry| ("entry", entry.as_str().into())).chain(lists) {
            let _ = writeln!(text, "{key} = {value}");
        }
        let _ = writeln!(text, "\n[{section}.build.dependencies]");
        for (name, details) in &recipe.dependencies {
            let _ = writeln!(text, "{} = {}", toml_edit::Key::new(name), toml::Value::from(details.clone()));
        }
    }
    if text.len() > MAX_LOCK_SIZE {
        return Err(unwritable(&format_args!("it would be larger than {}", text::size(MAX_LOCK_SIZE))));
    }
    Ok(text)
}
