//! What the folder holds against what the registry serves, and the steps from one to the other.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::listing::{self, Stamp};
use super::{FolderEvent, Settled};
use crate::registry::{Provider, Rank, Registry, Scope};
use crate::sandbox::{Plugin, PluginSettings, Sandbox, Source, is_incomplete};
use crate::tool::{Problem, ProblemKind, shielded, text};

/// How long a file must stay broken before it is reported. A copy in progress is not a problem.
const GRACE: Duration = Duration::from_millis(500);

pub(super) struct State {
    pub settled: Arc<Settled>,
    registry: Registry,
    scope: Scope,
    entries: BTreeMap<String, Entry>,
    /// Problems and warnings of the folder as a whole, as of the last scan.
    refused: Vec<Problem>,
    remarks: Vec<Problem>,
    /// Ids whose plugin has come, changed or gone since the last commit.
    changed: Vec<String>,
    attempts: u64,
}

struct Entry {
    file: PathBuf,
    stamp: Option<Stamp>,
    settings: PluginSettings,
    /// What the file held when it was last read. `None` asks for another attempt.
    content: Option<Result<Source, Problem>>,
    /// The latest attempt to load. An earlier one's outcome is out of date.
    attempt: u64,
    serving: Option<Plugin>,
    problem: Option<Problem>,
    report_at: Option<Instant>,
    reported: Option<Problem>,
}

/// A file that needs compiling.
pub(super) struct Job {
    pub file: PathBuf,
    id: String,
    attempt: u64,
    source: Source,
    settings: PluginSettings,
    sandbox: Sandbox,
}

impl Job {
    pub async fn run(&self) -> Result<Plugin, Problem> {
        self.sandbox.load_source(&self.id, &self.source, &self.settings).await
    }
}

/// What a [`Watch`](super::Watch) can be asked.
#[derive(Default)]
pub(super) struct Status {
    pub plugins: Vec<Plugin>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

impl State {
    pub fn new(settled: Arc<Settled>, registry: &Registry, scope: Scope) -> State {
        let (entries, refused, remarks, changed) = Default::default();
        State { settled, registry: registry.clone(), scope, entries, refused, remarks, changed, attempts: 0 }
    }

    /// Gives every plugin its new settings at once, whatever has become of its file.
    pub fn reconfigure(&mut self, settled: Arc<Settled>) {
        let earlier = std::mem::replace(&mut self.settled, settled);
        for (id, entry) in &mut self.entries {
            let settings = self.settled.settings(id);
            let is_named = |settled: &Settled| settled.folder.plugins.contains_key(id);
            if settings != entry.settings
                || earlier.sandbox != self.settled.sandbox
                || is_named(&earlier) != is_named(&self.settled)
            {
                if let Some(serving) = entry.serving.take() {
                    entry.serving = serving.with_settings(&settings).ok();
                    self.changed.push(id.clone());
                }
                (entry.settings, entry.content, entry.attempt) = (settings, None, 0);
            }
            // Another plugin's new grants may bear on this file too.
            entry.stamp = None;
        }
        self.commit();
    }

    /// Reads what has changed, and serves at once all that needs no compiling. It blocks.
    pub fn scan(&mut self) -> Vec<Job> {
        let (mut refused, mut remarks) = (Vec::new(), Vec::new());
        let files = self.choose_files(&mut refused, &mut remarks);
        let gone = self.entries.extract_if(.., |id, _| !files.contains_key(id));
        // Held until the end of the scan, so that a renamed file finds its code still loaded.
        let gone: Vec<_> = gone.filter(|(_, entry)| entry.serving.is_some()).collect();
        self.changed.extend(gone.iter().map(|(id, _)| id.clone()));

        let absent = self
            .settled
            .folder
            .plugins
            .keys()
            .filter(|id| !files.contains_key(*id) && self.settled.folder.files.is_none());
        remarks.extend(absent.map(|id| {
            let problem = Problem::new(
                ProblemKind::Config,
                format_args!("there are settings for plugin `{id}`, but no {id}.wasm"),
            );
            match text::nearest(id, files.keys().map(String::as_str), 1).first() {
                Some(nearest) => {
                    problem.with_help(format!("a plugin's id is its file's stem; the nearest is `{nearest}`"))
                }
                None => problem,
            }
        }));
        let jobs = files.into_iter().filter_map(|(id, file)| self.visit(id, file)).collect();
        self.commit();

        refused
            .iter()
            .filter(|problem| !self.refused.contains(problem))
            .for_each(|problem| self.tell(FolderEvent::Problem { problem }));
        remarks
            .iter()
            .filter(|remark| !self.remarks.contains(remark))
            .for_each(|remark| self.tell(FolderEvent::Warning { problem: remark }));
        (self.refused, self.remarks) = (refused, remarks);
        jobs
    }

    /// One file for each id. The file that has an id keeps it.
    fn choose_files(
        &self,
        refused: &mut Vec<Problem>,
        remarks: &mut Vec<Problem>,
    ) -> BTreeMap<String, PathBuf> {
        let Settled { folder, dir, .. } = &*self.settled;
        let about_dir = |cause: &dyn std::fmt::Display| {
            Problem::new(
                ProblemKind::Plugin,
                format_args!("the plugin folder {} {cause}", folder.dir.display()),
            )
        };
        let first_tool = "put a .wasm plugin there, or make one: `toolcrib new hello --lang rust`, then `toolcrib build hello`";
        let held = || self.entries.iter().map(|(id, entry)| (id.clone(), entry.file.clone()));
        let listed = match folder.files.clone().map_or_else(|| listing::list(dir), Ok) {
            Ok(listed) => listed,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                remarks.push(about_dir(&"does not exist").with_help(first_tool));
                return BTreeMap::new();
            }
            // It may be a network mount's hiccup, which is no reason to drop every tool.
            Err(error) => {
                refused.push(
                    about_dir(&format_args!("cannot be read: {error}"))
                        .with_help("name a folder that this user may read"),
                );
                return held().collect();
            }
        };
        let mut files: BTreeMap<_, _> =
            held().filter(|(_, file)| listed.binary_search(file).is_ok()).collect();
        for file in &listed {
            let holder = files.entry(listing::id_of(file)).or_insert_with(|| file.clone());
            if holder != file {
                let message = format_args!(
                    "{} is refused, because {} has the same id",
                    listing::name_of(file),
                    listing::name_of(holder)
                );
                refused.push(
                    Problem::new(ProblemKind::Plugin, message)
                        .with_help("rename one of them; case does not tell ids apart"),
                );
            }
        }
        // A listing can miss a file that is being replaced by a rename.
        let missed: Vec<_> = held()
            .filter(|(id, file)| !files.contains_key(id) && file.parent() == Some(dir) && file.is_file())
            .collect();
        files.extend(missed);
        if files.is_empty() {
            remarks.push(about_dir(&"has no plugins").with_help(first_tool));
        }
        files
    }

    fn visit(&mut self, id: String, file: PathBuf) -> Option<Job> {
        let entry = self.entries.entry(id.clone()).or_insert_with(|| Entry {
            file: file.clone(),
            stamp: None,
            settings: self.settled.settings(&id),
            content: None,
            attempt: 0,
            serving: None,
            problem: None,
            report_at: None,
            reported: None,
        });
        if entry.file != file {
            (entry.file, entry.content) = (file, None);
        }
        let sandbox = self.settled.sandbox.clone();
        let stamp = Stamp::of(&entry.file);
        let is_new = (entry.content.is_none() || stamp.is_none() || stamp != entry.stamp)
            && entry.read(stamp, &self.settled);
        if !is_new {
            // `toolcrib check` may have filled the cache since.
            let source = entry.content.as_ref()?.as_ref().ok().filter(|_| entry.problem.is_some())?;
            let plugin = sandbox.load_known(&id, source, &entry.settings)?.ok()?;
            self.conclude(&id, Ok(plugin));
            return None;
        }
        self.attempts += 1;
        entry.attempt = self.attempts;
        let outcome = match entry.content.clone()? {
            Err(problem) => Err(problem),
            Ok(source) => match sandbox.load_known(&id, &source, &entry.settings) {
                Some(outcome) => outcome,
                None => {
                    (entry.problem, entry.report_at) = (None, None);
                    return Some(Job {
                        file: entry.file.clone(),
                        id,
                        attempt: entry.attempt,
                        source,
                        settings: entry.settings.clone(),
                        sandbox,
                    });
                }
            },
        };
        self.conclude(&id, outcome);
        None
    }

    pub fn finish(&mut self, job: &Job, outcome: Result<Plugin, Problem>) {
        if self.entries.get(&job.id).is_some_and(|entry| entry.attempt == job.attempt) {
            self.conclude(&job.id, outcome);
            self.commit();
        }
    }

    fn conclude(&mut self, id: &str, outcome: Result<Plugin, Problem>) {
        let Some(entry) = self.entries.get_mut(id) else { return };
        match outcome {
            Ok(plugin) => {
                (entry.problem, entry.report_at, entry.reported) = (None, None, None);
                // The same bytes written again, or restored after a broken copy, change nothing.
                if !entry.serving.as_ref().is_some_and(|serving| serving.adopt_source(&plugin)) {
                    entry.serving = Some(plugin);
                    self.changed.push(id.to_owned());
                }
            }
            Err(problem) => {
                // The fault may pass with no change to the file, so the next scan tries again.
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

    /// Makes all changes since the last commit in one step.
    fn commit(&mut self) {
        if self.changed.is_empty() {
            return;
        }
        let changed = std::mem::take(&mut self.changed);
        let serving = |id: &String| self.entries.get(id)?.serving.as_ref();
        let rank =
            |id| if self.settled.folder.plugins.contains_key(id) { Rank::ConfiguredFile } else { Rank::File };
        let set = changed.iter().filter_map(|id| Some((Provider::from(serving(id)?), rank(id)))).collect();
        let removed: Vec<_> = changed.iter().filter(|id| serving(id).is_none()).cloned().collect();
        self.registry.update(self.scope, set, &removed);
        removed.iter().for_each(|id| self.tell(FolderEvent::Removed { id }));
        for plugin in changed.iter().filter_map(serving) {
            self.tell(FolderEvent::Loaded { plugin });
            plugin.warnings().iter().for_each(|warning| self.tell(FolderEvent::Warning { problem: warning }));
        }
    }

    pub fn next_report(&self) -> Option<Instant> {
        self.entries.values().filter_map(|entry| entry.report_at).min()
    }

    /// Reports the problems whose grace is over, or all of them.
    pub fn report(&mut self, all: bool) {
        let mut due = Vec::new();
        for entry in self.entries.values_mut() {
            let Some(problem) =
                entry.report_at.take_if(|at| all || *at <= Instant::now()).and(entry.problem.as_ref())
            else {
                continue;
            };
            // Empty and then cut off is one slow copy.
            if !entry
                .reported
                .as_ref()
                .is_some_and(|told| told == problem || (is_incomplete(told) && is_incomplete(problem)))
            {
                due.push(if entry.serving.is_some() {
                    problem.clone().with_consequence("its last good version still serves")
                } else {
                    problem.clone()
                });
                entry.reported = Some(problem.clone());
            }
        }
        due.iter().for_each(|problem| self.tell(FolderEvent::Problem { problem }));
    }

    pub fn status(&self) -> Status {
        let plugins: Vec<_> = self.entries.values().filter_map(|entry| entry.serving.clone()).collect();
        Status {
            problems: self
                .refused
                .iter()
                .chain(self.entries.values().filter_map(|entry| entry.problem.as_ref()))
                .cloned()
                .collect(),
            warnings: self.remarks.iter().chain(plugins.iter().flat_map(Plugin::warnings)).cloned().collect(),
            plugins,
        }
    }

    pub fn tell(&self, event: FolderEvent) {
        match (&self.settled.folder.on_event, event) {
            (Some(callback), _) => drop(shielded("a folder's callback", || callback(event))),
            (None, FolderEvent::Problem { problem }) => tracing::error!("{problem:#}"),
            (None, FolderEvent::Warning { problem: warning }) => tracing::warn!("{warning:#}"),
            (None, _) => tracing::debug!("{event:?}"),
        }
    }
}

impl Entry {
    /// Reads the file, and says whether its content is new.
    fn read(&mut self, stamp: Option<Stamp>, settled: &Settled) -> bool {
        let content = settled.check_link(&self.file, &self.settings).and_then(|()| listing::read(&self.file));
        let is_same = self.content.as_ref().is_some_and(|earlier| {
            earlier.as_ref().map(|source| source.hash) == content.as_ref().map(|source| source.hash)
        });
        (self.stamp, self.content) = (stamp, Some(content));
        !is_same
    }
}
