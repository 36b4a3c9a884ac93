//! Starts and stops a server's process. It inherits little of the host's environment, and does not
//! outlive the host.
//!
//! A host that is killed cannot clean up, so two mechanisms do it instead. On Linux the kernel kills
//! the child. On any Unix a watchdog shell waits for its pipe from the host to close, and then kills
//! the child's whole process group. That matters because launchers such as `npx` run the real server
//! as a grandchild.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::settings::Settings;
use crate::tool::{Problem, text};

/// The environment variables that a program needs in order to run. None of them contains a credential.
#[cfg(not(windows))]
const INHERITED: &[&str] = &["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "TMPDIR", "TZ", "USER"];
#[cfg(windows)]
const INHERITED: &[&str] = &[
    "APPDATA",
    "LOCALAPPDATA",
    "PATH",
    "PATHEXT",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
    "USERPROFILE",
];
/// The variables with which `npx`, `uvx` and servers get through a company's proxy. Each is also inherited
/// in lower case. A proxy's address may contain its password.
const NETWORK_VARIABLES: &[&str] = &[
    "ALL_PROXY",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "AWS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "DENO_CERT",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "NODE_USE_ENV_PROXY",
    "NODE_USE_SYSTEM_CA",
    "NPM_CONFIG_CAFILE",
    "NPM_CONFIG_HTTPS_PROXY",
    "NPM_CONFIG_NOPROXY",
    "NPM_CONFIG_PROXY",
    "PIP_CERT",
    "PIP_PROXY",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "UV_NATIVE_TLS",
    "UV_SYSTEM_CERTS",
];
/// How long a server has to exit after its input ends, and again after SIGTERM.
const GRACE_PERIOD: Duration = Duration::from_secs(1);

pub fn check(argv: &[String], env: &BTreeMap<String, String>) -> Result<(), Problem> {
    if argv.first().is_none_or(|program| program.trim().is_empty()) {
        let help = r#"give the program and its arguments, such as ["tracker-mcp", "--stdio"]"#;
        return Err(Problem::config("the command is empty").with_help(help));
    }
    if argv.iter().chain(env.values()).any(|text| text.contains('\0')) {
        return Err(Problem::config("the command or its environment contains a NUL character"));
    }
    match env.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
        Some(name) => Err(Problem::config(format_args!(
            "`{}` cannot be the name of a variable",
            text::without_secrets(name)
        ))),
        None => Ok(()),
    }
}

/// Dropping it kills the process, and on Unix those that it started.
pub struct Process {
    child: Child,
    /// Leads the child's process group, and kills the group when its own standard input closes.
    #[cfg(unix)]
    watchdog: Option<Child>,
    /// Keeps the thread that started the child alive. See `start`.
    _parent_thread: oneshot::Sender<()>,
}

pub struct Pipes {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    pub stderr: ChildStderr,
}

impl Process {
    pub async fn start(argv: &[String], settings: &Settings) -> io::Result<(Process, Pipes)> {
        let mut command = command(argv, settings)?;
        let runtime = tokio::runtime::Handle::current();
        let (started, outcome) = oneshot::channel();
        // Linux kills the child when the thread that started it ends, and a runtime's threads can end
        // at any time. So a dedicated thread starts the child, and lives as long as the `Process`.
        std::thread::Builder::new().name("toolcrib-mount".into()).spawn(move || {
            let (_parent_thread, released) = oneshot::channel();
            let entered = runtime.enter();
            #[cfg(unix)]
            let watchdog = unix::tie_to_host(&mut command);
            let process = command.spawn().map(|child| Process {
                child,
                #[cfg(unix)]
                watchdog,
                _parent_thread,
            });
            // If nobody is waiting, this drops the process, which must happen inside the runtime.
            drop(started.send(process));
            drop(entered);
            let _ = released.blocking_recv();
        })?;
        let mut process = outcome.await.map_err(io::Error::other)??;
        let Child { stdin, stdout, stderr, .. } = &mut process.child;
        match (stdin.take(), stdout.take(), stderr.take()) {
            (Some(stdin), Some(stdout), Some(stderr)) => Ok((process, Pipes { stdin, stdout, stderr })),
            _ => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    pub async fn exited(&mut self) {
        let _ = self.child.wait().await;
    }

    /// Stops a process whose standard input has been closed. Returns its status if it exited without
    /// being sent a signal.
    pub async fn stop(mut self) -> Option<ExitStatus> {
        if let Ok(status) = timeout(GRACE_PERIOD, self.child.wait()).await {
            return status.ok();
        }
        #[cfg(unix)]
        {
            unix::terminate(self.watchdog.as_ref().unwrap_or(&self.child));
            let _ = timeout(GRACE_PERIOD, self.child.wait()).await;
        }
        let _ = timeout(GRACE_PERIOD, self.child.kill()).await;
        None
    }
}

fn command(argv: &[String], settings: &Settings) -> io::Result<Command> {
    let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let is_path = Path::new(program).components().count() > 1;
    // Platforms differ on whether a relative program path is resolved before or after the change of directory.
    let program = match &settings.current_dir {
        Some(directory) if is_path => std::path::absolute(directory.join(program))?,
        _ => PathBuf::from(program),
    };
    // Windows itself looks only for an `.exe`, and npm's programs, such as `npx`, are batch files.
    #[cfg(windows)]
    let program = {
        let own = settings.env.iter().find(|(name, _)| name.eq_ignore_ascii_case("PATH"));
        let path = own.map(|(_, path)| path.into()).or_else(|| std::env::var_os("PATH"));
        which::which_in(&program, path, std::env::current_dir()?).unwrap_or(program)
    };
    let mut command = Command::new(program);
    // Programs prefer the lower-case name, so an inherited one must not hide the server's own setting.
    let is_unset = |name: &&&str| !settings.env.keys().any(|own| own.eq_ignore_ascii_case(name));
    let network =
        NETWORK_VARIABLES.iter().filter(is_unset).flat_map(|name| [name.to_string(), name.to_lowercase()]);
    let names = INHERITED.iter().map(ToString::to_string).chain(network);
    let inherited = names.filter_map(|name| std::env::var_os(&name).map(|value| (name, value)));
    command.args(arguments).env_clear().envs(inherited).envs(&settings.env).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    if let Some(directory) =
        settings.current_dir.as_ref().filter(|directory| !directory.as_os_str().is_empty())
    {
        command.current_dir(directory);
    }
    Ok(command)
}

#[cfg(unix)]
mod unix {
    use std::process::Stdio;

    use rustix::process::{Pid, Signal, kill_process_group};
    use tokio::process::{Child, Command};

    /// Arranges for `command` to be killed when the host dies. It gets a process group of its own, which
    /// also shields it from a terminal's Ctrl-C while the host finishes its calls. Returns the watchdog,
    /// or `None` if no shell could be started.
    pub fn tie_to_host(command: &mut Command) -> Option<Child> {
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", "trap '' TERM; read _; kill -s KILL 0"])
            .env_clear()
            .current_dir("/")
            .process_group(0);
        let watchdog = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
        command.process_group(watchdog.as_ref().and_then(Child::id).map_or(0, u32::cast_signed));

        #[cfg(target_os = "linux")]
        {
            let host = std::process::id();
            let die_with_host = move || {
                let _ = rustix::process::set_parent_process_death_signal(Some(Signal::KILL));
                // The host may have died before the signal was set.
                let is_orphan = std::os::unix::process::parent_id() != host;
                if is_orphan { Err(std::io::ErrorKind::BrokenPipe.into()) } else { Ok(()) }
            };
            // SAFETY: the closure makes two system calls, and neither allocates nor takes a lock, so
            // it may run between `fork` and `exec`.
            unsafe { command.pre_exec(die_with_host) };
        }
        watchdog
    }

    /// Sends SIGTERM to the group that `leader` leads.
    pub fn terminate(leader: &Child) {
        // A child has an id only until it is reaped, so the id cannot have been reused by another group.
        if let Some(group) = leader.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process_group(group, Signal::TERM);
        }
    }
}
