//! The `add` subcommand.

use std::collections::HashSet;
use std::process::ExitCode;

use anyhow::{Context, Result};
use toolcrib::install::{Digest, Slot, Source};
use toolcrib::storage::Selection;
use toolcrib::{Config, Problem, ProblemKind};
use toolcrib_builder::ServerOptions;

use super::review::{Review, install_all};
use super::session::{Session, options_of};
use crate::exit::{self, usage_error};
use crate::install_flags::{Add, Consent};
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
    let (mut reviews, mut ids) = (Vec::new(), HashSet::new());
    for source in sources {
        let context = format!("cannot add {source}");
        let slot = session.installer.slot(&flags.one.name.clone().unwrap_or_else(|| source.name()))?;
        if !ids.insert(slot.id.clone()) {
            let problem = usage_error(format_args!("two of the sources would both be named `{}`", slot.id));
            return Err(problem.with_help("add one by itself, with --name").into());
        }
        reviews.push(review(&session, source, slot, &flags).await.context(context)?);
    }
    install_all(&session, &reviews, &flags.consent).await.map(exit::status)
}

/// Builds `package` into a slot that is empty.
pub async fn add_server(session: &Session, slot: Slot, package: &str, options: ServerOptions) -> Result<()> {
    let source = Source::parse(package)?;
    check_name_is_free(session, &slot, None).await?;
    let candidate = session.latest(&source, options, &slot).await?;
    let review = Review::new(session, slot, source, candidate).await?;
    install_all(session, &[review], &Consent { accept_needs: false }).await.map(drop)
}

async fn review(session: &Session, source: Source, slot: Slot, flags: &Add) -> Result<Review> {
    if matches!(&source, Source::Url(url) if url.query().is_some()) {
        terminal::warning(
            "toolcrib.lock records the URL with its query; if that has a token, do not share the lock",
        );
    }
    let earlier = slot.locked.as_ref().filter(|_| session.installer.has_origin(&slot, &source));
    let needs_free_name = !flags.replace && earlier.is_none();
    // Choosing another version of a server does not change how it is started.
    let options = match (earlier, flags.one.server_options()) {
        (Some(earlier), given) if given == ServerOptions::default() && !flags.replace => options_of(earlier)?,
        (_, given) => given,
    };
    // A build is slow, and its bytes can match nothing, so there is no need to wait for them.
    let is_built = matches!(source, Source::Server(_));
    if needs_free_name && is_built {
        check_name_is_free(session, &slot, None).await?;
    }
    let candidate = session.latest(&source, options, &slot).await?;
    if needs_free_name && !is_built {
        check_name_is_free(session, &slot, Some(candidate.locked.digest)).await?;
    }
    Review::new(session, slot, source, candidate).await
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
