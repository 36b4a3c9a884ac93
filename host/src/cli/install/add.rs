//! The `add` subcommand.

use std::process::ExitCode;

use anyhow::{Context, Result};
use toolcrib::install::{Digest, Slot, Source};
use toolcrib::storage::Selection;
use toolcrib::{Config, Problem, ProblemKind};
use toolcrib_builder::ServerOptions;

use super::review::Review;
use super::session::Session;
use crate::exit::{self, usage_error};
use crate::install_flags::Add;
use crate::terminal;

pub async fn add(config: Config, flags: Add) -> Result<ExitCode> {
    let sources = flags.sources.iter().map(|text| Source::parse(text)).collect::<Result<Vec<_>, _>>()?;
    let has_options = flags.one.server_options() != ServerOptions::default();
    if sources.len() > 1 && (has_options || flags.one.name.is_some()) {
        let problem = usage_error("--name, --entry, --env and arguments are for one plugin");
        return Err(problem.with_help("add each with a command of its own").into());
    }
    if has_options && !matches!(sources[0], Source::Server(_)) {
        return Err(usage_error("--entry, --env and arguments are only for a pypi: or npm: server").into());
    }
    let session = Session::new(config)?;
    for source in sources {
        let context = format!("cannot add {source}");
        if !add_one(&session, source, &flags).await.context(context)? {
            return Ok(exit::status(false));
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn add_one(session: &Session, source: Source, flags: &Add) -> Result<bool> {
    let slot = session.installer.slot(&flags.one.name.clone().unwrap_or_else(|| source.name()))?;
    if matches!(&source, Source::Url(url) if url.query().is_some()) {
        terminal::warning(
            "toolcrib.lock records the URL with its query; if that has a token, do not share the lock",
        );
    }
    let needs_free_name = !flags.replace && !session.installer.has_origin(&slot, &source);
    // A build is slow, and its bytes can match nothing, so there is no need to wait for them.
    let is_built = matches!(source, Source::Server(_));
    if needs_free_name && is_built {
        check_name_is_free(session, &slot, None).await?;
    }
    let candidate = session.latest(&source, flags.one.server_options(), &slot).await?;
    if needs_free_name && !is_built {
        check_name_is_free(session, &slot, Some(candidate.locked.digest)).await?;
    }
    Review::new(session, slot, source, candidate).await?.apply(session, &flags.consent).await
}

/// Grants and state belong to a name, and outlast its file.
async fn check_name_is_free(session: &Session, slot: &Slot, digest: Option<Digest>) -> Result<(), Problem> {
    let (installer, id) = (&session.installer, &slot.id);
    let cause = if slot.locked.is_some() {
        let source =
            session.entry(slot).map_or("another source".to_owned(), |(_, source)| source.to_string());
        format!("`{id}` is the name of a plugin from {source}")
    } else if digest.is_some() && digest == slot.digest {
        // The file is this very plugin, and is only being locked.
        return Ok(());
    } else if slot.has_file {
        format!("{} is another plugin", slot.file.display())
    } else if digest.map_or(Ok(false), |digest| installer.is_pinned(id, digest))? {
        return Ok(());
    } else if installer.has_grants(id) {
        format!("the configuration already has grants for a plugin named `{id}`")
    } else if has_state(&session.config, id).await {
        format!("an earlier plugin named `{id}` has left its state")
    } else {
        return Ok(());
    };
    Err(Problem::new(ProblemKind::Plugin, cause).with_help(
        "choose another name with --name, or pass --replace to give it this name, with its grants and state",
    ))
}

async fn has_state(config: &Config, id: &str) -> bool {
    let look = async {
        let database = config.open_database()?;
        if !database.is_server()
            && !config.places()?.data_dir.is_some_and(|dir| dir.join("state.db").exists())
        {
            return Ok(false);
        }
        let mut selection = Selection::default();
        selection.plugin = Some(id.to_owned());
        Ok(!database.list(&selection).await?.is_empty())
    };
    look.await.unwrap_or_else(|problem: Problem| {
        terminal::warning(&format!(
            "`{id}` gets any state that an earlier plugin of that name has left: {problem}"
        ));
        false
    })
}
