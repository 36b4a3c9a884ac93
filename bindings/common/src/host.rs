//! An open registry, with the runtime and the configuration that serve it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError, RwLock};
use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;
use tokio::runtime::Runtime;
use toolcrib::{Applied, Config, Problem, ProblemKind, Registry};

use crate::job::{Job, Link, Message};
use crate::relay::Relay;
use crate::{log, process};

/// How long closing waits for a thread that is blocked, for instance on a file.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(1);

/// The arguments with which the embedder opens a registry.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// A file's path, or an object with the file's keys.
    config: Option<Value>,
    dir: Option<PathBuf>,
    cache_dir: Option<PathBuf>,
    data_dir: Option<PathBuf>,
    watch: bool,
    worker: Worker,
}

#[derive(Deserialize)]
struct Worker {
    program: PathBuf,
    arguments: Vec<String>,
    variables: BTreeMap<String, String>,
}

impl Settings {
    pub async fn apply(self, registry: &Registry) -> Result<Applied, Problem> {
        let mut worker = Command::new(self.worker.program);
        worker.args(self.worker.arguments).envs(self.worker.variables);
        let mut config = Config::new().compile_worker_command(&worker);
        config = match self.config {
            Some(Value::String(path)) => config.file(path),
            Some(settings) => config.settings(settings),
            None => config,
        };
        if let Some(dir) = self.dir {
            config = config.dir(dir);
        }
        if let Some(dir) = self.cache_dir {
            config = config.cache_dir(dir);
        }
        if let Some(dir) = self.data_dir {
            config = config.data_dir(dir);
        }
        if self.watch { config.watch(registry).await } else { config.load(registry).await }
    }
}

/// Everything that closing releases. The views are kept here, so that one which outlives its registry
/// holds no plugin in memory.
pub struct Open {
    /// Every tool, whatever the view.
    pub registry: Registry,
    pub runtime: Runtime,
    pub relay: Relay,
    /// It is set once the configuration has loaded.
    pub applied: Arc<OnceLock<Applied>>,
    pub hooks_installed: Once,
    views: Mutex<Views>,
}

#[derive(Default)]
struct Views {
    by_id: HashMap<u64, Registry>,
    count: u64,
}

impl Open {
    fn views(&self) -> MutexGuard<'_, Views> {
        self.views.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn add_view(&self, registry: Registry) -> u64 {
        let Views { by_id, count } = &mut *self.views();
        *count += 1;
        by_id.insert(*count, registry);
        *count
    }

    pub fn view(&self, id: u64) -> Registry {
        self.views().by_id[&id].clone()
    }

    pub fn remove_view(&self, id: u64) {
        self.views().by_id.remove(&id);
    }

    /// Ending the runtime cancels every job.
    fn stop(self) {
        if let Some(applied) = Arc::into_inner(self.applied).and_then(OnceLock::into_inner) {
            self.runtime.block_on(applied.stop());
        }
        self.runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);
    }
}

/// Dropping it closes the registry in the background.
pub struct Host(Arc<RwLock<Option<Open>>>);

impl Host {
    pub fn new() -> Result<Host, Problem> {
        process::claim()?;
        log::start();
        // By default Tokio checks for I/O and new tasks only after every 61 polls, and one poll of a busy
        // guest is long.
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .thread_name("toolcrib")
            .enable_all()
            .event_interval(1)
            .global_queue_interval(1)
            .build()
            .map_err(cannot_start_thread)?;
        let (relay, applied, views) = Default::default();
        Ok(Host(Arc::new(RwLock::new(Some(Open {
            registry: Registry::new(),
            runtime,
            relay,
            applied,
            hooks_installed: Once::new(),
            views,
        })))))
    }

    /// Runs `work`, during which the registry cannot close.
    pub fn while_open<T>(&self, work: impl FnOnce(&Open) -> Result<T, Message>) -> Result<T, Message> {
        match &*self.0.read().unwrap_or_else(PoisonError::into_inner) {
            Some(open) => work(open),
            None => Err(Problem::new(ProblemKind::System, "the registry is closed").into()),
        }
    }

    pub fn close(&self) -> Job {
        // A second close waits for the first, so that an exit does not cut it short.
        static CLOSING: Mutex<()> = Mutex::new(());
        let (link, state) = (Link::new(), self.0.clone());
        let job = link.job();
        let stopper = std::thread::Builder::new().spawn(move || {
            let _closing = CLOSING.lock();
            let open = state.write().unwrap_or_else(PoisonError::into_inner).take();
            open.into_iter().for_each(Open::stop);
            link.end(Message::done(Value::Null));
        });
        stopper.map_or_else(|error| Job::ended(cannot_start_thread(error).into()), |_| job)
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        if self.while_open(|_| Ok(())).is_ok() {
            self.close();
        }
    }
}

fn cannot_start_thread(error: std::io::Error) -> Problem {
    Problem::new(ProblemKind::System, format_args!("cannot start a thread: {error}"))
}
