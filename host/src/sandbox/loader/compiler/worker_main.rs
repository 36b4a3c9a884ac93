//! What runs inside a compile worker. The process compiles one input, and exits.

use std::io::{self, Read};
use std::process::exit;
use std::thread;
use std::time::Duration;

use super::compile::compile;
use super::protocol::{self, Request};
use crate::sandbox::thread::STACK_SIZE;

/// How often the worker measures its memory. The compiler can allocate a few tens of megabytes meanwhile.
const MEMORY_CHECK_INTERVAL: Duration = Duration::from_millis(10);

/// Lets a program be its own [compile worker](crate::SandboxBuilder::compile_worker). Call it first in
/// `main`. If the program was started as a worker, with `compile-worker` as its only argument, this
/// compiles what the host sends and exits the process. Otherwise it returns at once.
///
/// ```no_run
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// toolcrib::run_if_compile_worker();
/// let sandbox = toolcrib::Sandbox::builder().compile_worker(std::env::current_exe()?).build()?;
/// # Ok(()) }
/// ```
pub fn run_if_compile_worker() {
    if protocol::is_worker() {
        run_compile_worker()
    }
}

/// Like [`run_if_compile_worker`], whatever the process's arguments are. It is for a worker that is a
/// script, as [`compile_worker_command`](crate::SandboxBuilder::compile_worker_command) allows.
pub fn run_compile_worker() -> ! {
    let Some((request, wasm)) = Request::read(&mut io::stdin().lock()) else {
        exit(protocol::NOT_UNDERSTOOD)
    };
    // The host keeps the pipe open, and the system closes it however the host ends.
    thread::spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        exit(1)
    });
    // A limit set with the system would work only on Linux, and would not say why the process ended.
    let max_memory = request.max_memory;
    thread::spawn(move || {
        while memory_stats::memory_stats().is_none_or(|used| used.physical_mem <= max_memory) {
            thread::sleep(MEMORY_CHECK_INTERVAL);
        }
        exit(protocol::OUT_OF_MEMORY)
    });
    let compiler = thread::Builder::new()
        .stack_size(STACK_SIZE)
        .spawn(move || protocol::write_reply(&mut io::stdout().lock(), &compile(&wasm, request.layout())));
    exit(if matches!(compiler.map(thread::JoinHandle::join), Ok(Ok(Ok(())))) { 0 } else { 1 })
}
