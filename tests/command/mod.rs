mod calling;
mod listing;
#[cfg(target_os = "linux")]
mod process;
