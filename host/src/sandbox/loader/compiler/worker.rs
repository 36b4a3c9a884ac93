//! Runs one compile in a worker process, within a budget of time and memory.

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

pub struct Worker {
    pub program: PathBuf,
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
        let Ok(output) = tokio::time::timeout(self.timeout, exchange(&self.program, message)).await else {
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
        let what = format_args!("could not be compiled, because {} did not start", self.program.display());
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
                self.program.display()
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

async fn exchange(program: &Path, request: Vec<u8>) -> io::Result<Output> {
    let mut command = Command::new(program);
    command.arg(WORKER_ARGUMENT).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // Ctrl-C at a terminal is for the host. In the worker it would look like a crash of the compiler.
    #[cfg(unix)]
    command.process_group(0).arg0("toolcrib");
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
