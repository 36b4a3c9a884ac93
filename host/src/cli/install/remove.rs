//! The `remove` subcommand.

use std::process::ExitCode;

use anyhow::Result;
use toolcrib::Config;

use crate::terminal;

pub fn remove(config: &Config, names: &[String]) -> Result<ExitCode> {
    let installer = config.installer()?;
    for slot in installer.locked_slots(names)? {
        if installer.remove(&slot)? {
            terminal::print(&format!(
                "unlocked {}, and kept {}, which is its own source",
                slot.id,
                slot.file.display()
            ))?;
            continue;
        }
        terminal::print(&format!("removed {}", slot.id))?;
        let grants = if installer.has_grants(&slot.id) {
            "its grants are still in the configuration, and "
        } else {
            ""
        };
        terminal::note(&format!(
            "  {grants}`toolcrib state erase --plugin {}` erases any state that it has left",
            slot.id
        ));
    }
    Ok(ExitCode::SUCCESS)
}
