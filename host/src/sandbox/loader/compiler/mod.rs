//! Turns WebAssembly into machine code.
//!
//! `compile` does the work: it refuses a component whose `expansion` is too large, and uses `split` to
//! take out the modules that are `shareable`. [`Compiler`] waits in the `lanes`, and then runs it in a
//! thread or in a `worker` process, whose side of the `protocol` is in `worker_main`.

mod compile;
mod expansion;
mod lanes;
mod protocol;
mod sections;
mod shareable;
mod split;
mod worker;
mod worker_main;

use std::sync::Arc;

pub(super) use compile::Compiled;
#[cfg(feature = "_fuzzing")]
pub use compile::split_for_fuzzing;
pub(in crate::sandbox) use protocol::is_worker;
pub(super) use sections::sections;
pub(super) use split::import_name;
pub(in crate::sandbox) use worker::Worker;
pub(crate) use worker::WorkerCommand;
pub use worker_main::{run_compile_worker, run_if_compile_worker};

use crate::sandbox::engine::Layout;
use crate::sandbox::thread::on_own_thread;
use crate::telemetry::counts::COMPILES;
use crate::tool::Problem;
use lanes::Lanes;

pub(super) struct Compiler {
    layout: Layout,
    worker: Option<Worker>,
    lanes: Lanes,
}

impl Compiler {
    pub fn new(layout: Layout, worker: Option<Worker>) -> Compiler {
        Compiler { layout, worker, lanes: Lanes::new() }
    }

    /// Compiles the `size` bytes that `read` returns. It is called only when the compile starts, so
    /// that those that wait hold no memory. With a worker, dropping the future stops the compile.
    pub async fn compile(
        &self,
        size: usize,
        read: impl Fn() -> Result<Arc<Vec<u8>>, Problem> + Clone + Send + Sync + 'static,
    ) -> Result<Compiled, Problem> {
        let (layout, _counted) = (self.layout, COMPILES.begin());
        let Some(worker) = &self.worker else {
            // The place moves to the thread, which keeps running even if this future is dropped.
            let place = self.lanes.enter(size).await;
            return on_own_thread(move || (compile::compile(&read()?, layout), place).0).await;
        };
        self.lanes.run(|| async { worker.compile(on_own_thread(read.clone()).await?, layout).await }).await
    }
}
