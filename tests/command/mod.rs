//! The `toolcrib` command, run as a real process.

mod building_servers;
mod calling;
#[cfg(target_os = "linux")]
mod compiling;
mod listing;
#[cfg(target_os = "linux")]
mod process;
