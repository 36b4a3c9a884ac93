//! Joins sources, the operator's policy and the plugin folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use http::Method;

use super::oci::{self, Key, Keychain, Published, Reference, Repository};
use super::policy::Policy;
use super::source::{Source, digest_in};
use super::staged::{Progress, Staged};
use super::standard;
use super::store::{Slot, Store};
use super::transport::{Request, Transport, check_digest, status_problem};
use crate::folder::listing::{Stamp, id_of, identify, plugin_id};
use crate::folder::lock::{Digest, LOCK_FILE, Lock, Locked, Recipe, is_lockable};
use crate::sandbox::{Grants, Limits, Need, Network, Plugin, PluginSettings, Sandbox};
use crate::tool::{Problem, text};

/// Fetches plugins into one folder. Methods that are not async may block.
pub struct Installer {
    store: Store,
    transport: Transport,
    keychain: Keychain,
    policy: Policy,
    /// The configuration's settings for each id that it names, and the limits for any other.
    settings: BTreeMap<String, PluginSettings>,
    limits: Limits,
}

/// A plugin that has been fetched and verified, and is not in the folder yet.
pub struct Candidate {
    staged: Staged,
    /// Its entry for the lock.
    pub locked: Locked,
    /// The name of the key whose signature was verified.
    pub signer: Option<String>,
}

impl Candidate {
    /// The plugin.
    pub fn bytes(&self) -> Result<Vec<u8>, Problem> {
        self.staged.bytes()
    }
}

impl Installer {
    pub(crate) fn new(
        dir: PathBuf,
        network: Network,
        policy: Policy,
        settings: BTreeMap<String, PluginSettings>,
        limits: Limits,
    ) -> Installer {
        let (store, transport) = (Store::new(dir), Transport::new(network));
        Installer { store, transport, keychain: Keychain::default(), policy, settings, limits }
    }

    /// The folder's lock, if it has one.
    pub fn lock(&self) -> Result<Option<Lock>, Problem> {
        self.store.lock()
    }

    /// What the folder has under `name`, which need not be in use.
    pub fn slot(&self, name: &str) -> Result<Slot, Problem> {
        let id = plugin_id(name);
        if !is_lockable(&id) {
            return Err(Problem::config(format_args!("{} cannot be a plugin's name", text::quoted([name])))
                .with_help("choose one with --name: up to 200 letters, digits, `-`, `_` and `.`"));
        }
        Ok(self.store.slot(&id, &self.lock()?.unwrap_or_default(), &self.store.files()?))
    }

    /// The locked plugins that have these names, or all of them if there are no names.
    pub fn locked_slots(&self, names: &[String]) -> Result<Vec<Slot>, Problem> {
        let path = self.store.dir.join(LOCK_FILE);
        let lock = self.lock()?.ok_or_else(|| {
            Problem::config(format_args!("there is no {}", path.display()))
                .with_help("`toolcrib add` creates it; --dir or --config names another folder")
        })?;
        let wanted = Vec::from_iter(names.iter().map(|name| plugin_id(name)));
        if let Some(unknown) = wanted.iter().find(|id| !lock.contains_key(*id)) {
            let help = match text::nearest(unknown, lock.keys().map(String::as_str), 1).first() {
                Some(nearest) => format!(
                    "the nearest is `{nearest}`; a file that `toolcrib add` did not install is yours to manage"
                ),
                None => "it lists no plugins".to_owned(),
            };
            return Err(Problem::config(format_args!(
                "{} has no plugin {}",
                path.display(),
                text::quoted([unknown])
            ))
            .with_help(help));
        }
        let (ids, files) =
            (lock.keys().filter(|id| names.is_empty() || wanted.contains(id)), self.store.files()?);
        Ok(ids.map(|id| self.store.slot(id, &lock, &files)).collect())
    }

    /// The plugins that the lock does not list.
    pub fn unlocked_slots(&self) -> Result<Vec<Slot>, Problem> {
        let (lock, files) = (self.lock()?.unwrap_or_default(), self.store.files()?);
        let ids =
            BTreeSet::from_iter(files.iter().map(|file| id_of(file)).filter(|id| !lock.contains_key(id)));
        Ok(ids.iter().map(|id| self.store.slot(id, &lock, &files)).collect())
    }

    /// The source that an entry names.
    pub fn source_of(&self, locked: &Locked) -> Result<Source, Problem> {
        Source::parse_in(&locked.source, &self.store.dir)
    }

    /// Whether the slot has some version of what `source` names.
    pub fn has_origin(&self, slot: &Slot, source: &Source) -> bool {
        slot.locked
            .as_ref()
            .and_then(|locked| self.source_of(locked).ok())
            .is_some_and(|it| it.origin() == source.origin())
    }

    /// Whether the slot needs nothing from its source: its file matches, and a key that is still trusted signed it.
    pub fn is_in_sync(&self, slot: &Slot) -> bool {
        let is_trusted = |locked: &Locked| {
            let keys =
                self.source_of(locked).ok().and_then(|source| self.policy.keys(&source)).unwrap_or_default();
            keys.is_empty() || keys.iter().any(|key| Some(key.for_lock()) == locked.signed_by)
        };
        slot.is_intact && slot.locked.as_ref().is_some_and(is_trusted)
    }

    /// Fetches what `source` names now, to go in `slot`.
    pub async fn fetch(
        &self,
        source: &Source,
        slot: &Slot,
        progress: Progress<'_>,
    ) -> Result<Candidate, Problem> {
        let keys = self.keys_for(source, slot)?;
        let (staged, manifest, signer) = match source {
            Source::Oci(reference) => {
                let repository = self.open(reference, "pull").await?;
                let (manifest, layer) = repository.find_plugin(&reference.version()).await?;
                let signer = if keys.is_empty() {
                    None
                } else {
                    Some(oci::verify(&repository, manifest, &keys).await?)
                };
                let digest = layer.digest()?;
                let staged = match slot.digest == Some(digest) {
                    true => Staged::copy_of(&slot.file)?,
                    false => {
                        Staged::download(repository.blob(digest).await?, Some(layer.size), progress).await?
                    }
                };
                check_digest("the download", staged.digest(), Some(digest))?;
                (staged, Some(manifest), signer)
            }
            Source::Url(url) => {
                let route = self.transport.route(url, self.policy.allows_http(source));
                let response = route.send(&Request::new(Method::GET, url.clone())).await?;
                if !response.status().is_success() {
                    return Err(status_problem(&response, ""));
                }
                let staged = Staged::download(response, None, progress).await?;
                check_digest("the download", staged.digest(), digest_in(url))?;
                (staged, None, None)
            }
            Source::File(path) => (Staged::copy_of(path)?, None, None),
            Source::Standard(name) => (Staged::copy_of(&standard::file(name)?)?, None, None),
            Source::Server(_) => return Err(Problem::config("a server must be built")),
        };
        let locked = Locked { manifest, signed_by: signer.map(Key::for_lock), ..self.entry(source, &staged) };
        Ok(Candidate { staged, locked, signer: signer.map(|key| key.name.clone()) })
    }

    /// Fetches exactly what `locked` records, wherever its tag now points.
    pub async fn fetch_locked(
        &self,
        locked: &Locked,
        slot: &Slot,
        progress: Progress<'_>,
    ) -> Result<Candidate, Problem> {
        let source = match self.source_of(locked)? {
            Source::Oci(reference) => {
                Source::Oci(Reference { digest: locked.manifest.or(reference.digest), ..reference })
            }
            other => other,
        };
        let candidate = self.fetch(&source, slot, progress).await?;
        check_digest("it", candidate.locked.digest, Some(locked.digest)).map_err(|problem| {
            problem.with_help(format!(
                "its source has changed since it was locked; `toolcrib update {}` shows how",
                slot.id
            ))
        })?;
        Ok(candidate)
    }

    /// Refuses a server, before it is built, if its source would have to be signed.
    pub fn may_build(&self, source: &Source, slot: &Slot) -> Result<(), Problem> {
        self.keys_for(source, slot).map(drop)
    }

    /// A server that the caller has built from `source`.
    pub fn built(&self, source: &Source, recipe: Recipe, component: &[u8]) -> Result<Candidate, Problem> {
        let staged = Staged::of_bytes(component)?;
        Ok(Candidate {
            locked: Locked { build: Some(recipe), ..self.entry(source, &staged) },
            staged,
            signer: None,
        })
    }

    /// Puts the plugin in the folder and in the lock. It fails if the slot has changed since it was read.
    pub fn install(&self, slot: &Slot, candidate: &Candidate) -> Result<(), Problem> {
        self.store.install(slot, &candidate.staged, &candidate.locked)
    }

    /// Like `install`, for what the lock already lists. The lock does not change.
    pub fn restore(&self, slot: &Slot, candidate: &Candidate) -> Result<(), Problem> {
        self.store.restore(slot, &candidate.staged)
    }

    /// Deletes the plugin's entry and its file. A file that is its own source may be the only copy, so it is kept.
    /// Returns whether it was.
    pub fn remove(&self, slot: &Slot) -> Result<bool, Problem> {
        let keeps_file = slot.has_file && self.has_origin(slot, &Source::File(slot.file.clone()));
        self.store.remove(slot, keeps_file).map(|()| keeps_file)
    }

    /// Each tool of `plugin` whose name another plugin in the folder has too, with that one's id. Plugins that
    /// have never been compiled are not looked at.
    pub fn shared_names(&self, plugin: &Plugin, sandbox: &Sandbox) -> Vec<(String, String)> {
        let settings = |id: &str| self.settings.get(id).cloned().unwrap_or_default();
        let names = |plugin: Plugin| Vec::from_iter(plugin.tools().iter().map(|tool| tool.name().to_owned()));
        let own = plugin.with_settings(&settings(plugin.id())).map(names).unwrap_or_default();
        let shared_with = |file: PathBuf| {
            let id = Some(id_of(&file)).filter(|id| id != plugin.id())?;
            let source = identify(&file, Stamp::of(&file).as_ref(), sandbox.known_hashes()).ok()?;
            let shared = names(sandbox.load_cached(&id, &source, &settings(&id))?.ok()?)
                .into_iter()
                .filter(|name| own.contains(name));
            Some(shared.map(move |name| (name, id.clone())))
        };
        self.store.files().unwrap_or_default().into_iter().filter_map(shared_with).flatten().collect()
    }

    /// Runs `work` while no other command can change the folder.
    pub fn exclusively<T>(&self, work: impl FnOnce() -> Result<T, Problem>) -> Result<T, Problem> {
        self.store.exclusively(work)
    }

    /// Uploads `component`, from which `plugin` was loaded.
    pub async fn publish(
        &self,
        reference: &Reference,
        plugin: &Plugin,
        component: Vec<u8>,
        created: SystemTime,
    ) -> Result<Published, Problem> {
        oci::publish(&self.open(reference, "pull,push").await?, reference, plugin, component.into(), created)
            .await
    }

    /// Whether the configuration grants anything to the plugin `id`.
    pub fn has_grants(&self, id: &str) -> bool {
        self.settings.get(id).is_some_and(|settings| settings.grants != Grants::new())
    }

    /// Whether the configuration pins the plugin `id` to these bytes. It is an error if it pins only others.
    pub fn is_pinned(&self, id: &str, digest: Digest) -> Result<bool, Problem> {
        let Some(settings) = self.settings.get(id) else { return Ok(false) };
        settings.check_pin(digest.0).map_err(|_| {
            Problem::plugin(
                format_args!("`{id}` would not serve, because the configuration's `sha256` does not list {}", digest.0),
                "if you trust it, add that digest to the list. Leave a server to the lock, since its builds all differ",
            )
        })?;
        Ok(!settings.pins.is_empty())
    }

    /// The directory that the plugin `id` already sees at the path `guest`.
    pub fn granted_dir(&self, id: &str, guest: &str) -> Option<&Path> {
        let dirs = self.settings.get(id)?.grants.dirs();
        dirs.iter().find(|dir| Path::new(dir.guest()) == Path::new(guest)).map(|dir| dir.host())
    }

    /// Those of `needs` that the configuration does not meet for the plugin `id`.
    pub fn unmet(&self, id: &str, needs: &[Need]) -> Vec<Need> {
        let settings = self.settings.get(id).cloned().unwrap_or_default();
        let limits = settings.limits.unwrap_or(self.limits);
        needs.iter().filter(|need| !need.is_met(&settings.grants, &limits)).cloned().collect()
    }

    /// Where the configuration is silent, the key that signed the locked version must sign the next. Otherwise
    /// a command that was run without --config would take an unsigned plugin.
    fn keys_for(&self, source: &Source, slot: &Slot) -> Result<Vec<Key>, Problem> {
        let earlier = slot
            .locked
            .as_ref()
            .filter(|_| self.has_origin(slot, source))
            .and_then(|it| it.signed_by.as_deref());
        let keys = self
            .policy
            .keys(source)
            .map_or_else(|| Vec::from_iter(earlier.map(Key::from_lock)), <[Key]>::to_vec);
        if keys.is_empty() || matches!(source, Source::Oci(_)) {
            return Ok(keys);
        }
        Err(Problem::plugin(
            "it must be signed, and only an artifact in an OCI registry can be",
            "publish and sign it, or set `signed_by = []` for this source under [sources]",
        ))
    }

    async fn open<'a>(&'a self, reference: &'a Reference, actions: &str) -> Result<Repository<'a>, Problem> {
        let allows_http = self.policy.allows_http(&Source::Oci(reference.clone()));
        Repository::open(&self.transport, &self.keychain, reference, allows_http, actions).await
    }

    fn entry(&self, source: &Source, staged: &Staged) -> Locked {
        Locked {
            source: source.for_lock(self.dir()),
            digest: staged.digest(),
            manifest: None,
            signed_by: None,
            build: None,
        }
    }

    /// The plugin folder.
    pub fn dir(&self) -> &Path {
        &self.store.dir
    }
}
