//! A server's process, which gets little from the host and does not outlive it.
//!
//! A host that is killed runs no code, so others must act. On Linux the kernel kills the child. On
//! any Unix a shell that waits on a pipe from the host kills the child's whole group, which matters
//! because launchers such as `npx` run the real server as a grandchild.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::Mount;
use crate::tool::{Problem, ProblemKind};

/// What a program needs in order to run at all. None of them holds a credential.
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
/// How long a server has to exit after its input ends, and again after SIGTERM.
const GRACE: Duration = Duration::from_secs(1);

pub fn check(argv: &[String], env: &BTreeMap<String, String>) -> Result<(), Problem> {
    let wrong = |message: &str| Problem::new(ProblemKind::Config, message);
    if argv.first().is_none_or(|program| program.trim().is_empty()) {
        let help = r#"give the program and its arguments, such as ["tracker-mcp", "--stdio"]"#;
        return Err(wrong("the command is empty").with_help(help));
    }
    if argv.iter().chain(env.values()).any(|text| text.contains('\0')) {
        return Err(wrong("the command or its environment holds a NUL character"));
    }
    match env.keys().find(|name| name.is_empty() || name.contains(['=', '\0'])) {
        Some(name) => Err(wrong(&format!("`{name}` cannot be the name of a variable"))),
        None => Ok(()),
    }
}

/// Dropping it kills the process, and on Unix those that it started.
pub struct Process {
    child: Child,
    /// Leads the child's process group, and kills it when its own input closes.
    #[cfg(unix)]
    sentinel: Option<Child>,
    /// Keeps the thread that started the child.
    _parent: oneshot::Sender<()>,
}

pub type Pipes = (ChildStdin, ChildStdout, ChildStderr);

impl Process {
    pub async fn start(argv: &[String], mount: &Mount) -> io::Result<(Process, Pipes)> {
        let mut command = command(argv, mount)?;
        let runtime = tokio::runtime::Handle::current();
        let (started, outcome) = oneshot::channel();
        // Linux kills the child when the thread that started it ends, and a runtime's threads come and go.
        std::thread::Builder::new().name("toolcrib-mount".into()).spawn(move || {
            let (_parent, released) = oneshot::channel();
            let entered = runtime.enter();
            #[cfg(unix)]
            let sentinel = unix::tie_to_host(&mut command);
            let process = command.spawn().map(|child| Process {
                child,
                #[cfg(unix)]
                sentinel,
                _parent,
            });
            drop((started.send(process), entered));
            let _ = released.blocking_recv();
        })?;
        let mut process = outcome.await.map_err(io::Error::other)??;
        let Child { stdin, stdout, stderr, .. } = &mut process.child;
        match (stdin.take(), stdout.take(), stderr.take()) {
            (Some(stdin), Some(stdout), Some(stderr)) => Ok((process, (stdin, stdout, stderr))),
            _ => Err(io::ErrorKind::BrokenPipe.into()),
        }
    }

    pub async fn exited(&mut self) {
        let _ = self.child.wait().await;
    }

    /// Ends a process whose input is closed. Returns its status if it ended unasked.
    pub async fn stop(mut self) -> Option<ExitStatus> {
        if let Ok(status) = timeout(GRACE, self.child.wait()).await {
            return status.ok();
        }
        #[cfg(unix)]
        {
            unix::terminate(self.sentinel.as_ref().unwrap_or(&self.child));
            let _ = timeout(GRACE, self.child.wait()).await;
        }
        let _ = timeout(GRACE, self.child.kill()).await;
        None
    }
}

fn command(argv: &[String], mount: &Mount) -> io::Result<Command> {
    let (program, arguments) = argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let is_path = Path::new(program).components().count() > 1;
    // Systems differ on where a relative path starts once the directory changes.
    let mut command = Command::new(match &mount.current_dir {
        Some(directory) if is_path => std::path::absolute(directory.join(program))?,
        _ => PathBuf::from(program),
    });
    let inherited = INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    command.args(arguments).env_clear().envs(inherited).envs(&mount.env).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    if let Some(directory) = mount.current_dir.as_ref().filter(|directory| !directory.as_os_str().is_empty())
    {
        command.current_dir(directory);
    }
    Ok(command)
}

#[cfg(unix)]
mod unix {
    use super::{Child, Command, Stdio};

    /// Gives `command` a group of its own, which also keeps a terminal's Ctrl-C from it while the
    /// host finishes its calls. Returns the sentinel, where there is a shell to be one.
    pub fn tie_to_host(command: &mut Command) -> Option<Child> {
        let mut shell = Command::new("/bin/sh");
        shell
            .args(["-c", "trap '' TERM; read _; kill -s KILL 0"])
            .env_clear()
            .current_dir("/")
            .process_group(0);
        let sentinel = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
        command.process_group(sentinel.as_ref().and_then(Child::id).map_or(0, u32::cast_signed));

        #[cfg(target_os = "linux")]
        {
            let host = std::process::id();
            let die_with_host = move || {
                // SAFETY: this option takes a signal's number, and no pointer.
                unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
                // The host may have died before that.
                let is_orphan = std::os::unix::process::parent_id() != host;
                if is_orphan { Err(std::io::ErrorKind::BrokenPipe.into()) } else { Ok(()) }
            };
            // SAFETY: the closure makes two system calls, and neither allocates nor takes a lock, so
            // it may run between `fork` and `exec`.
            unsafe { command.pre_exec(die_with_host) };
        }
        sentinel
    }

    /// Sends SIGTERM to the group that `leader` leads.
    pub fn terminate(leader: &Child) {
        if let Some(group) = leader.id() {
            // SAFETY: it takes no pointer. A child has an id only until it is reaped, so the number
            // cannot have passed to another's group.
            unsafe { libc::killpg(group.cast_signed(), libc::SIGTERM) };
        }
    }
}
