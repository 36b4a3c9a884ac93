//! Another server's tools in a registry. `supervisor` keeps the connection and the list, `child` and
//! `remote` are the two ways to connect, and `tool` makes one call.

mod child;
mod connection;
mod link;
mod listing;
mod log;
mod outcome;
mod process;
mod remote;
mod shelf;
mod supervisor;
mod tap;
mod tool;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;

use crate::registry::{Overrides, Registry};
use crate::tool::{DEFAULT_MAX_ARGUMENTS, Problem, ProblemKind};
use link::Link;
use shelf::Shelf;

/// How to reach an MCP server whose tools are to join a registry.
///
/// **A mounted server is not sandboxed.** A command runs with all the rights of this process's user.
/// Its tools get argument repair, validation, views, deadlines and observers as any others do.
///
/// ```no_run
/// use toolcrib::mcp::Mount;
/// use toolcrib::{Overrides, Registry};
///
/// # #[tokio::main] async fn main() -> Result<(), toolcrib::Problem> {
/// let registry = Registry::new();
/// let tracker = Mount::command(["tracker-mcp", "--stdio"])
///     .env("TRACKER_PROJECT", "acme")
///     .overrides(Overrides::new().prefix("tracker_"))
///     .start("tracker", &registry)?;
/// registry.ready().await;
/// assert_eq!(tracker.problems(), []);
/// # Ok(()) }
/// ```
#[derive(Clone, PartialEq)]
#[must_use]
pub struct Mount {
    target: Target,
    env: BTreeMap<String, String>,
    current_dir: Option<PathBuf>,
    headers: BTreeMap<String, String>,
    overrides: Overrides,
    timeout: Duration,
    max_arguments: usize,
    max_output: usize,
}

#[derive(Clone, PartialEq)]
enum Target {
    Command(Vec<String>),
    Url(String),
}

impl Mount {
    /// A program, with its arguments, that speaks MCP on standard input and output. Of this process's
    /// environment it gets only what programs need to run, such as `PATH` and `HOME`.
    pub fn command(argv: impl IntoIterator<Item = impl Into<String>>) -> Mount {
        Mount::new(Target::Command(argv.into_iter().map(Into::into).collect()))
    }

    /// A server that speaks Streamable HTTP. Redirects are not followed.
    pub fn url(url: impl Into<String>) -> Mount {
        Mount::new(Target::Url(url.into()))
    }

    fn new(target: Target) -> Mount {
        Mount {
            target,
            env: BTreeMap::new(),
            current_dir: None,
            headers: BTreeMap::new(),
            overrides: Overrides::new(),
            timeout: Duration::from_secs(30),
            max_arguments: DEFAULT_MAX_ARGUMENTS,
            max_output: 16 << 20,
        }
    }

    /// Sets a variable in a command's environment.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Mount {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Sets a command's working directory, where a relative path to its program also starts.
    pub fn current_dir(self, path: impl Into<PathBuf>) -> Mount {
        Mount { current_dir: Some(path.into()), ..self }
    }

    /// Sends a header with every request to a URL.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Mount {
        self.headers.insert(name.into(), value.into());
        self
    }

    /// Renames, narrows or redescribes the server's tools.
    pub fn overrides(self, overrides: Overrides) -> Mount {
        Mount { overrides, ..self }
    }

    /// Sets each call's deadline, 30 s by default. The server has as long, and at least 30 s, to start.
    pub fn timeout(self, timeout: Duration) -> Mount {
        Mount { timeout, ..self }
    }

    /// Sets the most bytes in a call's arguments, 16 MiB by default.
    pub fn max_arguments(self, bytes: usize) -> Mount {
        Mount { max_arguments: bytes, ..self }
    }

    /// Sets the most bytes in a call's result, 16 MiB by default.
    pub fn max_output(self, bytes: usize) -> Mount {
        Mount { max_output: bytes, ..self }
    }

    /// Says whether the settings are valid. It starts nothing and connects to nothing.
    pub fn check(&self) -> Result<(), Problem> {
        let wrong =
            |message: &str, help: &str| Err(Problem::new(ProblemKind::Config, message).with_help(help));
        match &self.target {
            _ if self.timeout.is_zero() => wrong("the timeout is 0", "give calls some time, such as 30s"),
            Target::Command(_) if !self.headers.is_empty() => {
                wrong("a command takes no `headers`", "use `env`, or give a `url`")
            }
            Target::Url(_) if !self.env.is_empty() => {
                wrong("a URL takes no `env`", "use `headers`, or give a `command`")
            }
            Target::Command(argv) => process::check(argv, &self.env),
            Target::Url(url) => remote::address(url).and(remote::headers(&self.headers)).map(drop),
        }
    }

    /// Adds the server's tools to `registry`, as the provider `id`.
    ///
    /// It returns at once and connects in the background; [`Registry::ready`] waits for the first
    /// listing or failure. A server that dies is started again, and meanwhile its tools are
    /// [`Unavailable`](crate::ErrorKind::Unavailable). No call is ever sent twice.
    ///
    /// It fails where [`Mount::check`] does, if `id` is empty, and outside a tokio runtime.
    pub fn start(&self, id: &str, registry: &Registry) -> Result<Mounted, Problem> {
        if id.trim().is_empty() {
            return Err(Problem::new(ProblemKind::Config, "a mounted server has an empty name"));
        }
        self.check().map_err(|problem| problem.with_prefix(format_args!("server `{id}`:")))?;
        let runtime = crate::tool::runtime("mounting a server")?;
        let shelf = Arc::new(Shelf::new(id, registry));
        let task = runtime.spawn(supervisor::run(Arc::new(Link::new(id, self.clone())), shelf.clone()));
        Ok(Mounted { shelf, task: Some(task) })
    }

    /// Most bytes in one message from the server. A result may hold its data twice, and a page of
    /// tools must fit however small results are to be.
    fn max_message(&self) -> usize {
        self.max_output.saturating_mul(2).saturating_add(64 << 10).max(listing::MAX_BYTES)
    }
}

// Variables, headers and the rest of a URL may hold credentials.
impl fmt::Debug for Mount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Mount");
        match &self.target {
            Target::Command(argv) => fields
                .field("command", argv)
                .field("env", &self.env.keys())
                .field("current_dir", &self.current_dir),
            Target::Url(url) => {
                fields.field("url", &remote::shown(url)).field("headers", &self.headers.keys())
            }
        };
        fields.field("timeout", &self.timeout).finish_non_exhaustive()
    }
}

/// A server whose tools are in a registry. Dropping it removes them at once, and ends the connection
/// or the program when the calls in progress have finished.
#[must_use = "dropping it removes the server's tools"]
pub struct Mounted {
    shelf: Arc<Shelf>,
    task: Option<JoinHandle<()>>,
}

impl Mounted {
    /// What is wrong now: why the server is not running, and which tools were left out.
    pub fn problems(&self) -> Vec<Problem> {
        self.shelf.problems()
    }

    /// Like dropping it, and waits until the server has ended. Call it before the process exits, or
    /// a program is killed with no chance to tidy up.
    pub async fn stop(mut self) {
        self.shelf.close();
        if let Some(task) = self.task.take() {
            let _ = task.await;
        }
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        self.shelf.close();
    }
}

impl fmt::Debug for Mounted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mounted").field("id", &self.shelf.id).field("problems", &self.problems()).finish()
    }
}
