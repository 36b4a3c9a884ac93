//! The `toolcrib` command, run as a real process.

mod calling;
mod listing;
#[cfg(target_os = "linux")]
mod process;
