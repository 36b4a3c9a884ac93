//! Compares the files in the folder with the plugins in the registry, and updates the registry to match.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tokio_util::sync::{CancellationToken, DropGuard};

use super::event::{self, FolderEvent};
use super::job::Job;
use super::listing::{self, Stamp};
use super::lock::LOCK_FILE;
use super::pins::{self, Pins};
use super::resolved::ResolvedFolder;
use crate::registry::{Pending, Provider, Registry, Scope};
use crate::sandbox::{Hash, Plugin, PluginSettings, Revisions, Source, is_incomplete};
use crate::telemetry::counts::PLUGIN_FAILURES;
use crate::tool::{Problem, ProblemKind, text};

/// How long a file must stay broken before it is reported. It may still be being copied.
const GRACE: Duration = Duration::from_millis(500);

pub(super) struct Scanner {
    pub resolved: Arc<ResolvedFolder>,
    registry: Registry,
    scope: Scope,
    revisions: Arc<Revisions>,
    entries: BTreeMap<String, Entry>,
    pins: Pins,
    /// Problems and warnings of the folder as a whole, as of the last scan.
    problems: Vec<Problem>,
    warnings: Vec<Problem>,
    /// The ids of the plugins that were added, replaced or removed since the last commit.
    changed: Vec<String>,
}

struct Entry {
    file: PathBuf,
    stamp: Option<Stamp>,
    settings: PluginSettings,
    /// What the lock allowed when the file was last read.
    pinned: Vec<Hash>,
    /// The file's content when it was last read. `None` makes the next scan try again.
    content: Option<Result<Source, Problem>>,
    /// Dropping this stops the job that compiles `content`, and its outcome is then ignored.
    job: Option<DropGuard>,
    /// The last version that loaded.
    serving: Option<Plugin>,
    problem: Option<Problem>,
    report_at: Option<Instant>,
    reported: Option<Problem>,
}

/// What a [`Watch`](super::Watch) reports about the folder.
#[derive(Default)]
pub(super) struct Status {
    pub plugins: Vec<Plugin>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

impl Scanner {
    pub fn new(resolved: Arc<ResolvedFolder>, registry: &Registry, scope: Scope) -> Scanner {
        let (revisions, entries, pins, problems, warnings, changed) = Default::default();
        Scanner {
            resolved,
            registry: registry.clone(),
            scope,
            revisions,
            entries,
            pins,
            problems,
            warnings,
            changed,
        }
    }

    /// Gives every loaded plugin its new settings in one step, even if its file is now broken. It blocks.
    pub fn reconfigure(&mut self, resolved: Arc<ResolvedFolder>) {
        self.revisions.publish(resolved.folder.plugins.clone(), resolved.folder.defaults.clone());
        let earlier = std::mem::replace(&mut self.resolved, resolved);
        if earlier.dir != self.resolved.dir {
            self.pins = Pins::default();
        }
        for (id, entry) in &mut self.entries {
            let settings = self.resolved.settings(id);
            if settings != entry.settings
                || earlier.sandbox != self.resolved.sandbox
                || earlier.rank(id) != self.resolved.rank(id)
            {
                if let Some(serving) = entry.serving.take() {
                    entry.serving = serving.with_settings(&settings).ok();
                    self.changed.push(id.clone());
                }
                entry.settings = settings;
                entry.content = None;
                entry.job = None;
            }
            // Check the file again: it may be a link into a directory that another plugin can now write.
            entry.stamp = None;
        }
        self.commit();
    }

    /// Reads the files that have changed, and loads those that are in the cache. Returns a job for each
    /// that must be compiled. It blocks.
    pub fn scan(&mut self) -> Vec<Job> {
        let (mut problems, mut warnings) = (Vec::new(), Vec::new());
        let mut files = self.choose_files(&mut problems, &mut warnings);
        if self.resolved.folder.files.is_none() {
            warnings.extend(self.settings_without_a_file(&files));
            self.apply_lock(&mut files, &mut problems, &mut warnings);
        }
        let gone = self.entries.extract_if(.., |id, _| !files.contains_key(id));
        // Kept until the end of the scan, so that a renamed file's code is still in memory.
        let gone: Vec<_> = gone.filter(|(_, entry)| entry.serving.is_some()).collect();
        self.changed.extend(gone.iter().map(|(id, _)| id.clone()));

        let jobs = files.into_iter().filter_map(|(id, file)| self.visit(id, file)).collect();
        self.commit();

        for problem in problems.iter().filter(|problem| !self.problems.contains(problem)) {
            self.report(FolderEvent::Problem { problem });
        }
        for problem in warnings.iter().filter(|warning| !self.warnings.contains(warning)) {
            self.report(FolderEvent::Warning { problem });
        }
        self.problems = problems;
        self.warnings = warnings;
        jobs
    }

    fn settings_without_a_file(&self, files: &BTreeMap<String, PathBuf>) -> impl Iterator<Item = Problem> {
        self.resolved.folder.plugins.keys().filter(|id| !files.contains_key(*id)).map(|id| {
            let problem =
                Problem::config(format_args!("there are settings for plugin `{id}`, but no {id}.wasm"));
            match text::nearest(id, files.keys().map(String::as_str), 1).first() {
                Some(nearest) => problem.with_help(format!(
                    "a plugin's id is its file's name without .wasm; the nearest is `{nearest}`"
                )),
                None => problem,
            }
        })
    }

    fn apply_lock(
        &mut self,
        files: &mut BTreeMap<String, PathBuf>,
        problems: &mut Vec<Problem>,
        warnings: &mut Vec<Problem>,
    ) {
        match self.pins.refresh(&self.resolved.dir) {
            Ok(()) => {}
            Err(problem) if self.pins.are_known() => {
                problems.push(problem.with_consequence("its last good version is still in force"));
            }
            Err(problem) => {
                problems.push(problem.with_consequence("no plugin in the folder is loaded"));
                files.clear();
            }
        }
        let mut missing = Vec::from_iter(self.pins.expected().filter(|id| !files.contains_key(*id)));
        if !missing.is_empty() {
            // A command may have added one since the folder was listed.
            let added = Vec::from_iter(
                listing::list(&self.resolved.dir).into_iter().flatten().map(|file| listing::id_of(&file)),
            );
            missing.retain(|id| !added.contains(id));
        }
        if !missing.is_empty() {
            let message = format_args!("the folder lacks {}, which {LOCK_FILE} lists", text::quoted(missing));
            problems.push(Problem::plugin(message, "run `toolcrib sync`"));
            // Those about an empty folder and settings with no file would give the wrong advice.
            warnings.clear();
        }
    }

    /// Lists the plugin files by id. If two files have the same id, the one that had it first keeps it.
    fn choose_files(
        &self,
        problems: &mut Vec<Problem>,
        warnings: &mut Vec<Problem>,
    ) -> BTreeMap<String, PathBuf> {
        let ResolvedFolder { folder, dir, .. } = &*self.resolved;
        let about_dir = |cause: &dyn std::fmt::Display| {
            Problem::new(
                ProblemKind::Plugin,
                format_args!("the plugin folder {} {cause}", folder.dir.display()),
            )
        };
        let first_tool = "put a .wasm plugin there, or make one: `toolcrib new hello --lang rust`, then `toolcrib build hello`";
        let known = || self.entries.iter().map(|(id, entry)| (id.clone(), entry.file.clone()));
        let listed = match folder.files.clone().map_or_else(|| listing::list(dir), Ok) {
            Ok(listed) => listed,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                warnings.push(about_dir(&"does not exist").with_help(first_tool));
                return BTreeMap::new();
            }
            // A network mount may fail for a moment, which is no reason to remove every tool.
            Err(error) => {
                problems.push(
                    about_dir(&format_args!("cannot be read: {error}"))
                        .with_help("name a folder that this user may read")
                        .with_source(error),
                );
                return known().collect();
            }
        };
        let mut files: BTreeMap<_, _> =
            known().filter(|(_, file)| listed.binary_search(file).is_ok()).collect();
        for file in &listed {
            let owner = files.entry(listing::id_of(file)).or_insert_with(|| file.clone());
            if owner != file {
                let message = format_args!(
                    "{} is refused, because {} has the same id",
                    listing::name_of(file),
                    listing::name_of(owner)
                );
                problems.push(
                    Problem::new(ProblemKind::Plugin, message)
                        .with_help("rename one of them; ids are not case-sensitive"),
                );
            }
        }
        // A listing can miss a file that is being replaced by a rename.
        let missed: Vec<_> = known()
            .filter(|(id, file)| !files.contains_key(id) && file.parent() == Some(dir) && file.is_file())
            .collect();
        files.extend(missed);
        if files.is_empty() {
            warnings.push(about_dir(&"has no plugins").with_help(first_tool));
        }
        files
    }

    /// Brings one file up to date, or returns a job if it must be compiled.
    fn visit(&mut self, id: String, file: PathBuf) -> Option<Job> {
        let entry = self.entries.entry(id.clone()).or_insert_with(|| Entry {
            file: file.clone(),
            stamp: None,
            settings: self.resolved.settings(&id),
            pinned: Vec::new(),
            content: None,
            job: None,
            serving: None,
            problem: None,
            report_at: None,
            reported: None,
        });
        if entry.file != file {
            entry.file = file;
            entry.content = None;
        }
        if entry.pinned != self.pins.of(&id) {
            (entry.pinned, entry.stamp) = (self.pins.of(&id).to_vec(), None);
        }
        let sandbox = self.resolved.sandbox.clone();
        let stamp = Stamp::of(&entry.file);
        let is_new = (entry.content.is_none() || stamp.is_none() || stamp != entry.stamp)
            && entry.read(stamp, &self.resolved);
        if !is_new {
            // A file that failed may load now, if `toolcrib check` has since put it in the cache.
            let source = entry.content.as_ref()?.as_ref().ok().filter(|_| entry.problem.is_some())?;
            let plugin = sandbox.load_cached(&id, source, &entry.settings)?.ok()?;
            self.record_outcome(&id, Ok(plugin));
            return None;
        }
        entry.job = None;
        let outcome = match entry.content.clone()? {
            Err(problem) => Err(problem),
            Ok(source) => match sandbox.load_cached(&id, &source, &entry.settings) {
                Some(outcome) => outcome,
                None => {
                    (entry.problem, entry.report_at) = (None, None);
                    let outdated = CancellationToken::new();
                    entry.job = Some(outdated.clone().drop_guard());
                    let (file, settings) = (entry.file.clone(), entry.settings.clone());
                    let _loading = self.registry.begin_loading(Pending::Source {
                        label: listing::name_of(&file),
                        rank: self.resolved.rank(&id),
                        overrides: settings.overrides.clone(),
                    });
                    return Some(Job { file, id, source, settings, sandbox, outdated, _loading });
                }
            },
        };
        self.record_outcome(&id, outcome);
        None
    }

    pub fn finish(&mut self, job: &Job, outcome: Result<Plugin, Problem>) {
        if !job.outdated.is_cancelled() {
            self.record_outcome(&job.id, outcome);
            self.commit();
        }
    }

    fn record_outcome(&mut self, id: &str, outcome: Result<Plugin, Problem>) {
        let Some(entry) = self.entries.get_mut(id) else { return };
        match outcome {
            Ok(plugin) => {
                (entry.problem, entry.report_at, entry.reported) = (None, None, None);
                // If the bytes are the same as those that are serving, the registry need not change.
                if !entry.serving.as_ref().is_some_and(|serving| serving.adopt_source(&plugin)) {
                    entry.serving = Some(plugin);
                    self.changed.push(id.to_owned());
                }
            }
            Err(problem) => {
                // A fault of the system, such as too many open files, can end with no change to the
                // file. Forgetting the content makes the next scan try again.
                if problem.kind() == ProblemKind::System {
                    entry.content = None;
                }
                let problem = Some(problem.with_prefix(listing::name_of(&entry.file)));
                if problem != entry.problem {
                    (entry.problem, entry.report_at) = (problem, Some(Instant::now() + GRACE));
                }
            }
        }
    }

    /// Applies all changes since the last commit to the registry, in one step.
    fn commit(&mut self) {
        // A version that the lock no longer names serves only while its replacement is being compiled.
        for (id, entry) in self.entries.iter_mut().filter(|(_, entry)| entry.problem.is_some()) {
            if entry.serving.take_if(|serving| pins::check(&entry.pinned, serving.hash()).is_err()).is_some()
            {
                self.changed.push(id.clone());
            }
        }
        if self.changed.is_empty() {
            return;
        }
        let changed = std::mem::take(&mut self.changed);
        let serving = |id: &String| self.entries.get(id)?.serving.as_ref();
        changed.iter().filter_map(serving).for_each(|plugin| plugin.follow(&self.revisions));
        let rank = |id: &str| self.resolved.rank(id);
        let set = changed.iter().filter_map(|id| Some((Provider::from(serving(id)?), rank(id)))).collect();
        let removed: Vec<_> = changed.iter().filter(|id| serving(id).is_none()).cloned().collect();
        self.registry.update(self.scope, set, &removed);
        removed.iter().for_each(|id| self.report(FolderEvent::Removed { id }));
        for plugin in changed.iter().filter_map(serving) {
            self.report(FolderEvent::Loaded { plugin });
            plugin
                .warnings()
                .iter()
                .for_each(|warning| self.report(FolderEvent::Warning { problem: warning }));
        }
    }

    pub fn next_report(&self) -> Option<Instant> {
        self.entries.values().filter_map(|entry| entry.report_at).min()
    }

    /// Reports each problem whose grace period is over, or every problem if `skip_grace` is set.
    pub fn report_problems(&mut self, skip_grace: bool) {
        let mut due = Vec::new();
        for entry in self.entries.values_mut() {
            let is_due = entry.report_at.take_if(|at| skip_grace || *at <= Instant::now()).is_some();
            let Some(problem) = entry.problem.as_ref().filter(|_| is_due) else { continue };
            // A file that was empty and is now cut off is one slow copy, so it is reported once.
            let is_same = |reported: &Problem| {
                reported == problem || (is_incomplete(reported) && is_incomplete(problem))
            };
            if !entry.reported.as_ref().is_some_and(is_same) {
                entry.reported = Some(problem.clone());
                due.push(match entry.serving {
                    Some(_) => problem.clone().with_consequence("its last good version still serves"),
                    None => problem.clone(),
                });
            }
        }
        PLUGIN_FAILURES.fetch_add(due.len() as u64, Relaxed);
        for problem in &due {
            self.report(FolderEvent::Problem { problem });
        }
    }

    pub fn status(&self) -> Status {
        let plugins: Vec<_> = self.entries.values().filter_map(|entry| entry.serving.clone()).collect();
        Status {
            problems: self
                .problems
                .iter()
                .chain(self.entries.values().filter_map(|entry| entry.problem.as_ref()))
                .cloned()
                .collect(),
            warnings: self
                .warnings
                .iter()
                .chain(plugins.iter().flat_map(Plugin::warnings))
                .cloned()
                .collect(),
            plugins,
        }
    }

    pub fn report(&self, event: FolderEvent) {
        event::report(self.resolved.folder.on_event.as_ref(), event);
    }
}

impl Entry {
    /// Reads the file, and returns whether its content has changed.
    fn read(&mut self, stamp: Option<Stamp>, resolved: &ResolvedFolder) -> bool {
        let content = resolved
            .check_link(&self.file, &self.settings)
            .and_then(|()| listing::identify(&self.file, stamp.as_ref(), resolved.sandbox.known_hashes()))
            .and_then(|source| pins::check(&self.pinned, source.hash).map(|()| source))
            .map_err(|problem| {
                if is_incomplete(&problem) && !self.pinned.is_empty() {
                    problem.with_help(pins::RESTORE)
                } else {
                    problem
                }
            });
        let is_same = self.content.as_ref().is_some_and(|earlier| {
            earlier.as_ref().map(|source| source.hash) == content.as_ref().map(|source| source.hash)
        });
        self.stamp = stamp;
        self.content = Some(content);
        !is_same
    }
}
