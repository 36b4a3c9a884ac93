//! The `update` subcommand.

use std::process::ExitCode;

use anyhow::Result;
use futures_util::future::join_all;
use toolcrib::Config;
use toolcrib::install::{Candidate, Slot, Source};
use toolcrib_builder::{ServerOptions, Unchanged};

use super::review::{Review, install_all, is_locked_version};
use super::session::{Session, options_of};
use crate::install_flags::Update;
use crate::{exit, terminal};

/// Nothing is applied until every plugin has been fetched and has loaded.
pub async fn update(config: Config, flags: Update) -> Result<ExitCode> {
    let session = Session::new(config)?;
    let slots = session.installer.locked_slots(&flags.names)?;
    let fetched = join_all(slots.iter().map(|slot| fetch(&session, slot))).await;
    let (mut reviews, mut current, mut succeeded) = (Vec::new(), Vec::new(), true);
    for (slot, fetched) in slots.iter().zip(fetched) {
        let review = match fetched {
            Ok((_, candidate)) if slot.is_intact && is_locked_version(slot, &candidate) => {
                current.push(slot.id.as_str());
                continue;
            }
            Err(error) if error.is::<Unchanged>() => {
                current.push(slot.id.as_str());
                continue;
            }
            Ok((source, candidate)) => Review::new(&session, slot.clone(), source, candidate).await,
            Err(error) => Err(error),
        };
        succeeded &= review.is_ok();
        reviews.extend(review.inspect_err(|error| session.report_failure("update", slot, error)));
    }
    if !current.is_empty() {
        terminal::print(&format!("up to date: {}", current.join(", ")))?;
    }
    if flags.dry_run {
        reviews.iter().try_for_each(Review::show_changes)?;
    } else if succeeded {
        succeeded = install_all(&session, &reviews, &flags.consent).await?;
    } else if !reviews.is_empty() {
        terminal::note("nothing was changed; `toolcrib update NAME` updates one plugin");
    }
    Ok(exit::status(succeeded))
}

async fn fetch(session: &Session, slot: &Slot) -> Result<(Source, Candidate)> {
    let (locked, source) = session.entry(slot)?;
    let present = locked.build.as_ref().filter(|_| slot.is_intact).map(|recipe| recipe.dependencies.clone());
    let candidate = session.latest(&source, ServerOptions { present, ..options_of(locked)? }, slot).await?;
    Ok((source, candidate))
}
