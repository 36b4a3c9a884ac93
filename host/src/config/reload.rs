//! Applies a configuration, and applies it again when its file or a secret changes.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use tokio::sync::MutexGuard;

use super::database;
use super::options::Options;
use super::resolve::{Document, Settings, read_text};
use super::services::{JournalSettings, OpenJournal, Services, flush, journal_of, open_journal};
use crate::admission::Budget;
use crate::folder::hints::Hints;
use crate::folder::{FolderEvent, ResolvedFolder, Watch, report};
use crate::registry::{ApprovalRule, Registry};
use crate::sandbox::{Sandbox, SandboxBuilder};
use crate::tool::{Problem, ProblemKind, lock};

/// How often the file, and the secrets that it names, are read again even if no change was signalled.
const RESCAN: Duration = Duration::from_secs(1);
/// An unchanged file is resolved again only after this many times what that took, so that thousands of users
/// do not keep an idle server busy.
const REST_FACTOR: u32 = 50;
/// How long the file must stay unchanged before an edit is applied. A half-written file is often valid
/// TOML, but may lack a restriction such as `only` or `sha256`.
const STABLE_FOR: Duration = Duration::from_millis(25);
/// The same wait for an empty or missing file, which an editor is usually about to write.
const EMPTY_STABLE_FOR: Duration = Duration::from_millis(500);

pub(super) struct Shared {
    pub options: Options,
    pub registry: Registry,
    pub watch: Watch,
    /// Locked during a reload, so that two reloads cannot interleave.
    current: tokio::sync::Mutex<Current>,
    /// Counts the reloads that a program has asked for.
    requested: AtomicU64,
    pub services: Mutex<Services>,
    /// Why the latest version of the file, or parts of it, could not be applied.
    pub problems: Mutex<Vec<Problem>>,
    #[cfg(feature = "mcp")]
    pub live: crate::mcp::Live,
    /// When to read an unchanged file's secrets again.
    rest_until: Mutex<Instant>,
}

/// What is in force.
#[derive(Clone)]
struct Current {
    /// The last valid text of the file.
    text: String,
    settings: Settings,
    sandbox: Sandbox,
    /// The settings that the sandbox and the journal have. They lag behind if a new one could not start.
    sandbox_settings: SandboxBuilder,
    journal: JournalSettings,
    /// What else is missing, besides `settings.withheld`. Each reload tries those again.
    faults: Vec<Problem>,
    /// Once it has had users, calls need one. An edit that is half done must not open the server to everyone.
    had_users: bool,
}

/// A change that is ready to be applied.
struct Change {
    next: Current,
    folder: Option<ResolvedFolder>,
    journal: Option<OpenJournal>,
}

pub(super) async fn reload_on_change(shared: Arc<Shared>) {
    let Some(path) = shared.options.file.as_ref().and_then(|path| std::path::absolute(path).ok()) else {
        return;
    };
    let mut hints = Hints::new(path.parent().unwrap_or(&path), true, RESCAN);
    let (mut seen, mut warned) = (None, Vec::new());
    loop {
        let requested = shared.requested.load(SeqCst);
        let text = stable_text(&path, seen.clone()).await;
        let is_due = seen.as_ref() != Some(&text) || *lock(&shared.rest_until) <= Instant::now();
        if is_due {
            let current = shared.current.lock().await;
            // A reload that was asked for meanwhile may have read a newer text. This one would undo its revocations.
            if shared.requested.load(SeqCst) != requested {
                continue;
            }
            seen = Some(text.clone());
            let before = lock(&shared.problems).clone();
            for problem in
                shared.reload_with(text, current).await.iter().filter(|problem| !before.contains(problem))
            {
                report(shared.options.on_event.as_ref(), FolderEvent::Problem { problem });
            }
        }
        // Until everything has loaded, an entry may only be waiting for its tool.
        if is_due && shared.registry.ready().now_or_never().is_some() {
            let before = std::mem::replace(&mut warned, shared.registry.unmatched_entries());
            for problem in warned.iter().filter(|problem| !before.contains(problem)) {
                report(shared.options.on_event.as_ref(), FolderEvent::Warning { problem });
            }
        }
        hints.next().await;
    }
}

type Text = Result<String, Problem>;

fn read_file(options: &Options) -> Text {
    options.file.as_deref().map_or(Ok(String::new()), read_text)
}

/// Returns the file's text once two reads in a row agree.
async fn stable_text(path: &Path, mut earlier: Option<Text>) -> Text {
    loop {
        let to_read = path.to_owned();
        let text = blocking(move || read_text(&to_read)).await;
        if earlier.as_ref() == Some(&text) {
            return text;
        }
        tokio::time::sleep(if text.as_ref().is_ok_and(|text| !text.is_empty()) {
            STABLE_FOR
        } else {
            EMPTY_STABLE_FOR
        })
        .await;
        earlier = Some(text);
    }
}

/// Files may be on a slow mount, and databases may be locked, so a reload does not use the runtime's threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Problem> + Send + 'static,
) -> Result<T, Problem> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome
        .map_err(|error| Problem::caused_by(ProblemKind::System, "cannot reload the configuration", error))?
}

impl Shared {
    pub fn start(
        options: Options,
        registry: &Registry,
        follows_changes: bool,
    ) -> Result<Arc<Shared>, Problem> {
        let text = read_file(&options)?;
        let settings = Document::parse(&options, &text)?.settings()?;
        let sandbox = settings.sandbox.clone().build()?;
        let folder = ResolvedFolder::new(settings.folder(&options, sandbox.clone()), None)?;
        let journal = open_journal(&settings)?;
        settings.budget.map_or(Ok(()), Budget::apply)?;
        // The rules come before the tools that they restrict.
        set_access(registry, &settings, None);
        #[cfg(feature = "mcp")]
        let live = crate::mcp::Live::default();
        #[cfg(feature = "mcp")]
        set_logins(&live, registry, &settings);
        let mut services = Services::default();
        services.set_servers(registry, &settings)?;
        let watch = Watch::start(folder, registry, follows_changes)?;
        services.set_journal(registry, journal);
        services.set_cap(registry, &settings, watch.state());
        #[cfg(feature = "mcp")]
        live.store().store(watch.state().map(Arc::new));
        let (sandbox_settings, journal) = (settings.sandbox.clone(), journal_of(&settings));
        Ok(Arc::new(Shared {
            watch,
            registry: registry.clone(),
            current: Current {
                had_users: settings.roles.is_some(),
                text,
                settings,
                sandbox,
                sandbox_settings,
                journal,
                faults: Vec::new(),
            }
            .into(),
            requested: AtomicU64::default(),
            services: services.into(),
            problems: Mutex::default(),
            #[cfg(feature = "mcp")]
            live,
            rest_until: Mutex::new(Instant::now()),
            options,
        }))
    }

    /// Applies the file as it is now, and returns the problems with it.
    pub async fn reload(self: &Arc<Self>) -> Vec<Problem> {
        let current = self.current.lock().await;
        let text = read_file(&self.options);
        self.requested.fetch_add(1, SeqCst);
        self.reload_with(text, current).await
    }

    async fn reload_with(self: &Arc<Self>, text: Text, mut current: MutexGuard<'_, Current>) -> Vec<Problem> {
        let mut problems = Vec::new();
        if let Err(problem) = async { self.apply(text?, &mut current).await }.await {
            problems.push(problem.with_consequence("the last good configuration stays in force"));
            // Its secrets are read again, so that an invalid edit cannot keep a deleted one in use.
            let _ = self.apply(current.text.clone(), &mut current).await;
        }
        problems.extend(current.settings.withheld.iter().chain(&current.faults).cloned());
        if current.settings.roles.is_none() && current.had_users {
            let problem = Problem::config("the configuration no longer has any users or roles");
            problems.push(
                problem
                    .with_consequence("every call is refused")
                    .with_help("add some, or restart to serve without"),
            );
        }
        #[cfg(feature = "mcp")]
        if self.live.is_served() {
            problems.extend(
                self.live.problems().into_iter().map(|it| it.with_consequence("that token is not accepted")),
            );
        }
        lock(&self.problems).clone_from(&problems);
        problems
    }

    async fn apply(self: &Arc<Self>, text: String, current: &mut Current) -> Result<(), Problem> {
        let (this, earlier) = (self.clone(), current.clone());
        let Change { next, folder, journal } = blocking(move || this.prepare(text, earlier)).await?;
        let has_changed = folder.is_some();
        if let Some(folder) = folder {
            set_access(&self.registry, &next.settings, Some(current));
            #[cfg(feature = "mcp")]
            set_logins(&self.live, &self.registry, &next.settings);
            self.watch.replace(folder).await;
            lock(&self.services).set_cap(&self.registry, &next.settings, self.watch.state());
            #[cfg(feature = "mcp")]
            self.live.store().store(self.watch.state().map(Arc::new));
        }
        let earlier = std::mem::replace(current, next);
        if current.settings.budget != earlier.settings.budget {
            current.settings.budget.unwrap_or_default().apply()?;
        }
        let closed = journal.and_then(|journal| lock(&self.services).set_journal(&self.registry, journal));
        if closed.is_some() {
            let _ = tokio::task::spawn_blocking(move || flush(closed)).await;
        }
        if has_changed {
            lock(&self.services).set_servers(&self.registry, &current.settings)?;
            tracing::info!("applied the changed configuration");
        }
        Ok(())
    }

    /// Does all that can fail or block, and changes nothing.
    fn prepare(&self, text: String, earlier: Current) -> Result<Change, Problem> {
        let resolve = || {
            let mut settings = Document::parse(&self.options, &text)?.for_reload().settings()?;
            let Settings { database: named, withholds_database, withheld, .. } = &mut settings;
            *named = database::after_reload(
                named.take(),
                &earlier.settings.database,
                *withholds_database,
                withheld,
            );
            Ok::<_, Problem>(settings)
        };
        let started = Instant::now();
        let mut settings = resolve()?;
        *lock(&self.rest_until) = started + started.elapsed() * REST_FACTOR;
        if settings.withheld.iter().any(|problem| !earlier.settings.withheld.contains(problem)) {
            // A secret's file is empty for a moment while it is rewritten.
            std::thread::sleep(STABLE_FOR);
            settings = resolve()?;
        }
        let is_same = settings == earlier.settings;
        // Equal settings share their users with the registry, where the new ones would be a second copy.
        let settings = if is_same { earlier.settings.clone() } else { settings };
        let had_users = earlier.had_users || settings.roles.is_some();
        let mut next = Current { text, settings, had_users, faults: Vec::new(), ..earlier.clone() };
        if is_same && earlier.faults.is_empty() {
            return Ok(Change { next, folder: None, journal: None });
        }
        if next.settings.sandbox != next.sandbox_settings {
            match next.settings.sandbox.clone().build() {
                Ok(sandbox) => {
                    (next.sandbox, next.sandbox_settings) = (sandbox, next.settings.sandbox.clone())
                }
                Err(problem) => {
                    next.faults.push(problem.with_consequence("the earlier sandbox stays in use"))
                }
            }
        }
        let mut folder = next.settings.folder(&self.options, next.sandbox.clone());
        folder.withholds = true;
        let folder = self.watch.resolve(folder)?;
        next.faults.extend(folder.withheld.iter().cloned());

        let mut journal = None;
        if journal_of(&next.settings) != next.journal {
            match open_journal(&next.settings) {
                Ok(opened) => (journal, next.journal) = (Some(opened), journal_of(&next.settings)),
                Err(problem) => next.faults.push(problem.with_consequence("the journal stays as it was")),
            }
        }
        let has_changed = !is_same || next.faults != earlier.faults;
        Ok(Change { next, folder: has_changed.then_some(folder), journal })
    }
}

/// A configuration that says nothing of users or approval leaves alone what another has set on the registry.
fn set_access(registry: &Registry, settings: &Settings, earlier: Option<&Current>) {
    let had_users = earlier.is_some_and(|earlier| earlier.had_users);
    if let Some(roles) = settings.roles.clone().or_else(|| had_users.then(Arc::default)) {
        registry.set_roles(roles);
    }
    if settings.approval
        != earlier.map_or_else(ApprovalRule::default, |earlier| earlier.settings.approval.clone())
    {
        registry.set_approval_rule(settings.approval.clone());
    }
}

#[cfg(feature = "mcp")]
fn set_logins(live: &crate::mcp::Live, registry: &Registry, settings: &Settings) {
    if registry.has_roles() {
        live.set_logins(settings.logins.clone());
    }
}

impl Drop for Shared {
    // A reload that was under way may have opened a journal since `Applied` was dropped.
    fn drop(&mut self) {
        flush(lock(&self.services).set_journal(&self.registry, None));
    }
}
