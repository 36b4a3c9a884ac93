//! Adds another MCP server's tools to a registry. [`Mount`] and [`Mounted`] are the public types.
//!
//! - `settings` is what a `Mount` builds, and `shared` is the state that the tasks and tools share.
//! - `supervisor` keeps the server connected, and `registration` keeps its tools in the registry.
//! - `connection` makes one connection: through `process` and `child` to a command, or through
//!   `remote` and `http_client` to a URL. `tap` handles the notifications that arrive on it.
//! - `incoming` parses the server's messages, which `lenient` finds and corrects.
//! - `listing` reads the server's tools, and `tool` calls one. `payload` carries a call's large parts.
//! - `failure`, `status` and `log` report the server's errors and output.

mod child;
mod connection;
mod failure;
mod http_client;
mod incoming;
mod lenient;
mod listing;
mod log;
mod payload;
mod process;
mod registration;
mod remote;
mod settings;
mod shared;
mod status;
mod supervisor;
mod tap;
mod tool;

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinHandle;

use crate::registry::{Overrides, Registry};
use crate::sandbox::Network;
use crate::tool::Problem;
use registration::Registration;
use settings::{Settings, Target};
use shared::Shared;

/// An MCP server to mount: how to reach it, and the limits on its calls. [`Mount::start`] adds its
/// tools to a registry.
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
pub struct Mount(Settings);

// The trait objects in its `Network` would opt out of these, though a `Mount` only holds them.
impl UnwindSafe for Mount {}
impl RefUnwindSafe for Mount {}

impl Mount {
    /// A program, with its arguments, that speaks MCP on standard input and output. Of this process's
    /// environment it gets only what programs need to run, such as `PATH` and `HOME`, and the
    /// variables that name a proxy or certificates.
    pub fn command(argv: impl IntoIterator<Item = impl Into<String>>) -> Mount {
        Mount::new(Target::Command(argv.into_iter().map(Into::into).collect()))
    }

    /// A server that speaks Streamable HTTP. Redirects are not followed.
    pub fn url(url: impl Into<String>) -> Mount {
        Mount::new(Target::Url(url.into()))
    }

    fn new(target: Target) -> Mount {
        Mount(Settings::new(target))
    }

    /// Sets a variable in a command's environment.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Mount {
        self.0.env.insert(name.into(), value.into());
        self
    }

    /// Sets a command's working directory. A relative path to the program is resolved against it too.
    pub fn current_dir(self, path: impl Into<PathBuf>) -> Mount {
        Mount(Settings { current_dir: Some(path.into()), ..self.0 })
    }

    /// Sends a header with every request to a URL.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Mount {
        self.0.headers.insert(name.into(), value.into());
        self
    }

    /// Sets the proxy and the further certificates for a URL. The proxy is not used for loopback, or for
    /// the hosts in `NO_PROXY`. Without one, `HTTPS_PROXY` and `HTTP_PROXY` apply.
    pub fn network(self, network: Network) -> Mount {
        Mount(Settings { network, ..self.0 })
    }

    /// Renames or filters the server's tools, or changes their definitions.
    pub fn overrides(self, overrides: Overrides) -> Mount {
        Mount(Settings { overrides, ..self.0 })
    }

    /// Sets each call's deadline, 30 s by default. The server also has this long to start, but never
    /// less than 30 s.
    pub fn timeout(self, timeout: Duration) -> Mount {
        Mount(Settings { timeout, ..self.0 })
    }

    pub(crate) fn wait(self, wait: Option<Duration>) -> Mount {
        Mount(Settings { wait, ..self.0 })
    }

    /// Sets the maximum size of a call's arguments, 16 MiB by default.
    pub fn max_arguments(self, bytes: usize) -> Mount {
        Mount(Settings { max_arguments: bytes, ..self.0 })
    }

    /// Sets the maximum size of a call's result, 16 MiB by default.
    pub fn max_output(self, bytes: usize) -> Mount {
        Mount(Settings { max_output: bytes, ..self.0 })
    }

    /// Checks that the settings are valid. It starts nothing and connects to nothing.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ProblemKind::Config) if the timeout is 0, the command is empty, a command has
    /// headers, a URL has environment variables, or the command, the URL, a variable or a header is invalid.
    pub fn check(&self) -> Result<(), Problem> {
        let invalid = |message: &str, help: &str| Err(Problem::config(message).with_help(help));
        let Settings { target, env, headers, timeout, .. } = &self.0;
        match target {
            _ if timeout.is_zero() => invalid("the timeout is 0", "give calls some time, such as 30s"),
            Target::Command(_) if !headers.is_empty() => {
                invalid("a command takes no `headers`", "use `env`, or give a `url`")
            }
            Target::Url(_) if !env.is_empty() => {
                invalid("a URL takes no `env`", "use `headers`, or give a `command`")
            }
            Target::Command(argv) => process::check(argv, env),
            Target::Url(url) => remote::parse_url(url).and(remote::parse_headers(headers)).map(drop),
        }
    }

    /// Adds the server's tools to `registry`, as the provider `id`.
    ///
    /// It returns at once and connects in the background; [`Registry::ready`] waits for the first
    /// listing or failure. A server that dies is started again, and meanwhile its tools are
    /// [`Unavailable`](crate::ErrorKind::Unavailable). No call is ever run twice.
    ///
    /// # Errors
    ///
    /// [`Config`](crate::ProblemKind::Config) if `id` is empty or [`Mount::check`] fails, and
    /// [`System`](crate::ProblemKind::System) outside a tokio runtime. A server that cannot be reached
    /// is reported by [`Mounted::problems`] instead.
    pub fn start(&self, id: &str, registry: &Registry) -> Result<Mounted, Problem> {
        if id.trim().is_empty() {
            return Err(Problem::config("a mounted server has an empty name"));
        }
        self.check().map_err(|problem| problem.with_prefix(format_args!("server `{id}`:")))?;
        let runtime = crate::tool::runtime("mounting a server")?;
        let registration = Arc::new(Registration::new(id, self.0.overrides.clone(), registry));
        let shared = Arc::new(Shared::new(id, self.0.clone()));
        let task = runtime.spawn(supervisor::run(shared, registration.clone()));
        Ok(Mounted { registration, task: Some(task) })
    }
}

// Omits the values of variables and headers, and all of a URL but its origin: they may contain credentials.
impl fmt::Debug for Mount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Mount");
        let Settings { target, env, current_dir, headers, timeout, .. } = &self.0;
        match target {
            Target::Command(argv) => {
                fields.field("command", argv).field("env", &env.keys()).field("current_dir", current_dir)
            }
            Target::Url(url) => fields.field("url", &remote::redacted(url)).field("headers", &headers.keys()),
        };
        fields.field("timeout", timeout).finish_non_exhaustive()
    }
}

/// A server whose tools are in a registry. Dropping it removes them at once, and ends the connection
/// or the program when the calls in progress have finished.
///
/// ```no_run
/// use toolcrib::Registry;
/// use toolcrib::mcp::Mount;
///
/// # #[tokio::main] async fn main() -> Result<(), toolcrib::Problem> {
/// let registry = Registry::new();
/// let wiki = Mount::url("https://wiki.example.com/mcp").start("wiki", &registry)?;
/// registry.ready().await;
/// for problem in wiki.problems() {
///     eprintln!("{problem:#}");
/// }
/// wiki.stop().await;
/// # Ok(()) }
/// ```
#[must_use = "dropping it removes the server's tools"]
pub struct Mounted {
    registration: Arc<Registration>,
    task: Option<JoinHandle<()>>,
}

impl Mounted {
    /// The current problems: why the server is not running, and which tools were left out.
    pub fn problems(&self) -> Vec<Problem> {
        self.registration.problems()
    }

    pub(crate) fn is_running(&self) -> bool {
        self.registration.is_running()
    }

    /// Removes the tools, as dropping does, and waits until the server has stopped. Call it before the
    /// process exits, or a command is killed with no chance to clean up.
    pub async fn stop(mut self) {
        self.registration.close();
        if let Some(task) = self.task.take() {
            let _ = task.await;
        }
    }
}

impl Drop for Mounted {
    fn drop(&mut self) {
        self.registration.close();
    }
}

impl fmt::Debug for Mounted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mounted")
            .field("id", &self.registration.id)
            .field("problems", &self.problems())
            .finish()
    }
}
