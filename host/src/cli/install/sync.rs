//! The `sync` subcommand.

use std::process::ExitCode;

use anyhow::Result;
use futures_util::future::join_all;
use toolcrib::Config;

use super::session::Session;
use crate::{exit, terminal};

/// Nothing is put in place until every plugin has been fetched and verified.
pub async fn sync(config: Config, names: &[String], prune: bool) -> Result<ExitCode> {
    let session = Session::new(config)?;
    let installer = &session.installer;
    let slots = installer.locked_slots(names)?;
    let wanted = Vec::from_iter(slots.iter().filter(|slot| !installer.is_in_sync(slot)));
    let outcomes = join_all(wanted.iter().map(|slot| session.locked(slot))).await;
    let mut fetched = Vec::new();
    for (slot, outcome) in wanted.iter().zip(outcomes) {
        fetched.extend(outcome.inspect_err(|error| session.report_failure("fetch", slot, error)));
    }
    if fetched.len() < wanted.len() {
        if !fetched.is_empty() {
            terminal::note("nothing was changed; `toolcrib sync NAME` installs one plugin");
        }
        return Ok(exit::status(false));
    }
    for (slot, candidate) in wanted.iter().zip(&fetched) {
        let (id, file) = (&slot.id, slot.file.display());
        if slot.is_intact {
            terminal::print(&format!(
                "verified {id} with a key that the lock does not record; `toolcrib update {id}` records it"
            ))?;
            continue;
        }
        installer.restore(slot, candidate)?;
        if let Err(problem) = installer.is_pinned(id, candidate.locked.digest) {
            terminal::warning(&format!("{problem:#}"));
        }
        terminal::print(&if slot.has_file {
            format!("replaced {file}, which differed")
        } else {
            format!("installed {file}")
        })?;
    }
    let (count, dir) = (slots.len(), installer.dir().display());
    terminal::print(&format!(
        "{count} {} in {dir} {} the lock",
        if count == 1 { "plugin" } else { "plugins" },
        if count == 1 { "matches" } else { "match" }
    ))?;
    let others = if names.is_empty() { installer.unlocked_slots()? } else { Vec::new() };
    if prune {
        for slot in &others {
            installer.remove(slot)?;
            terminal::print(&format!("deleted {}", slot.file.display()))?;
        }
    } else if !others.is_empty() {
        let files = Vec::from_iter(
            others.iter().map(|slot| slot.file.file_name().unwrap_or_default().to_string_lossy()),
        );
        terminal::note(&format!(
            "not in the lock, and left alone: {}\n  They still serve; --prune deletes them.",
            files.join(", ")
        ));
    }
    Ok(ExitCode::SUCCESS)
}
