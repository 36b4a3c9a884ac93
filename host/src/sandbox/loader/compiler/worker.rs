//! Runs one compile in a worker process, within a budget of time and memory.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::compile::Compiled;
use super::protocol::{self, Request, WORKER_ARGUMENT};
use crate::sandbox::engine::Layout;
use crate::sandbox::thread::on_own_thread;
use crate::tool::{Problem, ProblemKind, text};

/// How to start a worker. Unlike a [`std::process::Command`], it can be cloned and compared.
#[derive(Clone, Debug, PartialEq)]
pub struct WorkerCommand {
    program: PathBuf,
    arguments: Vec<OsString>,
    /// A variable with no value is removed.
    variables: Vec<(OsString, Option<OsString>)>,
}

impl WorkerCommand {
    pub fn new(command: &std::process::Command) -> WorkerCommand {
        WorkerCommand {
            program: command.get_program().into(),
            arguments: command.get_args().map(Into::into).collect(),
            variables: command.get_envs().map(|(name, value)| (name.into(), value.map(Into::into))).collect(),
        }
    }

    /// The program, and the arguments that may be files, such as a script for it to run.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        [self.program.as_path()].into_iter().chain(self.arguments.iter().map(Path::new))
    }

    fn build(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).arg(WORKER_ARGUMENT);
        for (name, value) in &self.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        // An interpreter finds its library from its own name, so only a plain program is renamed.
        #[cfg(unix)]
        if self.arguments.is_empty() {
            command.arg0("toolcrib");
        }
        command
    }
}

pub struct Worker {
    pub command: WorkerCommand,
    pub timeout: Duration,
    pub max_memory: usize,
}

impl Worker {
    /// Dropping the future kills the process.
    pub async fn compile(&self, wasm: Arc<Vec<u8>>, layout: Layout) -> Result<Compiled, Problem> {
        let request = Request { is_compact: layout == Layout::Compact, max_memory: self.max_memory };
        let encode = move || {
            let mut message = Vec::new();
            Ok(request.write(&mut message, &wasm).map(|()| message))
        };
        let message = on_own_thread(encode).await?.map_err(|error| self.cannot_start(error))?;
        let Ok(output) = tokio::time::timeout(self.timeout, exchange(&self.command, message)).await else {
            let limit = humantime::format_duration(self.timeout);
            return Err(Problem::plugin(
                format_args!("took longer than the limit of {limit} to compile"),
                "if you trust the file, raise `compile_timeout` in the configuration",
            ));
        };
        let mut output = output.map_err(|error| self.cannot_start(error))?;
        let reply = std::mem::take(&mut output.stdout);
        let reply = on_own_thread(move || Ok(protocol::read_reply(&reply))).await?;
        reply.unwrap_or_else(|| Err(self.explain_no_reply(&output)))
    }

    fn cannot_start(&self, error: io::Error) -> Problem {
        let program = self.command.program.display();
        let what = format_args!("could not be compiled, because {program} did not start");
        Problem::caused_by(ProblemKind::System, what, error)
    }

    fn explain_no_reply(&self, Output { status, stderr, .. }: &Output) -> Problem {
        match status.code() {
            Some(protocol::OUT_OF_MEMORY) => Problem::plugin(
                format_args!("needed more than the limit of {} to compile", text::size(self.max_memory)),
                "if you trust the file, raise `compile_memory` in the configuration",
            ),
            // Another program succeeds without a reply, or rejects the argument with the usual code 2.
            Some(0 | 2 | protocol::NOT_UNDERSTOOD) => Problem::config(format_args!(
                "could not be compiled, because {} did not answer as a compile worker ({status})",
                self.command.program.display()
            ))
            .with_help(concat!("the worker must be a program with toolcrib ", env!("CARGO_PKG_VERSION"))),
            _ => {
                let said = text::one_line(&String::from_utf8_lossy(stderr), 300);
                let message = format!("crashed the compiler ({status}) {said}");
                Problem::new(ProblemKind::Plugin, message.trim_end())
            }
        }
    }
}

async fn exchange(command: &WorkerCommand, request: Vec<u8>) -> io::Result<Output> {
    let mut command = command.build();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    // Ctrl-C at a terminal is for the host. In the worker it would look like a crash of the compiler.
    #[cfg(unix)]
    command.process_group(0);
    let mut child = command.spawn()?;
    // It stays open until the end, because the worker exits when it closes.
    let mut stdin = child.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let send = async {
        // If this fails, the worker has ended, and its status says why.
        let _ = stdin.write_all(&request).await;
        drop(request);
    };
    tokio::join!(send, child.wait_with_output()).1
}
