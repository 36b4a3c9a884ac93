//! Code that the benchmark and the soak test share.

pub mod guests;
pub mod process;
pub mod work;

use tokio::runtime::{Builder, Runtime};

/// A Tokio runtime with the same settings as the `toolcrib` command's.
pub fn runtime() -> std::io::Result<Runtime> {
    Builder::new_multi_thread().enable_all().event_interval(1).global_queue_interval(1).build()
}
