//! The `import` subcommand. The library's `install::clients` reads the list.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use toolcrib::install::clients::{Buildable, Entry, Server, read_list};
use toolcrib::install::{Slot, Source};
use toolcrib::{Config, units};

use super::client;
use super::template::{self, Granted};
use crate::exit::{self, usage_error};
use crate::install::{Session, USUAL_CONFIG, add_server};
use crate::keyboard::{self, ask, confirm};
use crate::setup_flags::Import;
use crate::terminal;

/// What became of one server. Each has the details to show.
enum Outcome {
    Built(String),
    Mounted(String),
    Skipped(String),
    Failed(String),
}

pub async fn import(config: Config, flags: Import) -> Result<ExitCode> {
    let entries = chosen_entries(&flags)?;
    let file = config.named_file().unwrap_or(Path::new(USUAL_CONFIG)).to_owned();
    let dir = template::plugin_dir(&config, &file);
    if flags.dry_run {
        let config = if file.exists() { config.file(&file) } else { Config::new().dir(dir) };
        return show_plan(&Session::new(config)?, &file, &entries, &flags).await;
    }
    if !file.exists() {
        std::fs::create_dir_all(&dir)?;
        template::create(&file, &dir, &[], &Granted::default())?;
        terminal::note(&format!("created {}", file.display()));
    }
    let session = Session::new(config.file(&file))?;
    let (mut outcomes, mut variables) = (Vec::new(), BTreeMap::new());
    for Entry { name, server } in &entries {
        let outcome = match server {
            Ok(server) => import_one(&session, name, server, &flags).await,
            Err(cause) => Ok(Outcome::Skipped(cause.clone())),
        };
        let outcome = outcome.unwrap_or_else(|error| {
            terminal::error(&format!("cannot import `{name}`: {}", exit::explain(&error)));
            Outcome::Failed("see the error above".to_owned())
        });
        if let (Outcome::Mounted(_), Ok(server)) = (&outcome, server) {
            variables.extend(
                server
                    .variables
                    .iter()
                    .map(|(variable, place)| (variable.clone(), format!("{name}: {place}"))),
            );
        }
        outcomes.push(outcome);
    }
    terminal::print(&report(&entries, &outcomes))?;
    if outcomes.iter().all(|outcome| matches!(outcome, Outcome::Failed(_))) {
        return Ok(status(&outcomes));
    }
    show_variables(&variables, &flags.file)?;
    client::print_settings(&session.config)?;
    if outcomes.iter().any(|outcome| matches!(outcome, Outcome::Built(_))) {
        terminal::advice(
            "A sandboxed server has none of your files or hosts until you grant them, including any data that it has \
             saved before. Try its tools with `toolcrib call`, which logs the grants that it lacks.",
        );
    }
    terminal::advice(
        "Once they work, take the imported servers out of the client's settings, or it will run them too.",
    );
    Ok(status(&outcomes))
}

fn status(outcomes: &[Outcome]) -> ExitCode {
    exit::status(!outcomes.iter().any(|outcome| matches!(outcome, Outcome::Failed(_))))
}

fn chosen_entries(flags: &Import) -> Result<Vec<Entry>> {
    let list = read_list(&units::expand_home(&flags.file))?;
    if !list.other_projects.is_empty() {
        let folders = list.other_projects.join("\n");
        terminal::note(&format!(
            "to import these projects' servers, run this in each one's folder:\n{folders}"
        ));
    }
    let is_named = |entry: &Entry, name: &String| entry.name.eq_ignore_ascii_case(name);
    if let Some(unknown) =
        flags.only.iter().find(|name| !list.entries.iter().any(|entry| is_named(entry, name)))
    {
        let names = Vec::from_iter(list.entries.iter().map(|entry| entry.name.as_str())).join(", ");
        return Err(usage_error(format_args!("there is no server `{unknown}`"))
            .with_help(format!("the list has {names}"))
            .into());
    }
    let is_chosen =
        |entry: &Entry| flags.only.is_empty() || flags.only.iter().any(|name| is_named(entry, name));
    Ok(list.entries.into_iter().filter(is_chosen).collect())
}

/// What to build, or why the server is to be mounted.
fn plan(server: &Server, flags: &Import) -> Result<Buildable, String> {
    server
        .buildable()
        .and_then(|buildable| if flags.mount { Err("--mount was given".into()) } else { Ok(buildable) })
}

/// The name that the server gets, with its place in the plugin folder, or why it is skipped.
fn place(session: &Session, name: &str, server: &Server) -> Result<Result<(String, Slot), Outcome>> {
    if session.config.mounts(name)? {
        return Ok(Err(Outcome::Skipped("the configuration already mounts a server of this name".into())));
    }
    let slot = session.installer.slot(name)?;
    let source = server.buildable().ok().map(|it| Source::Server(it.package));
    if source.as_ref().is_some_and(|source| session.installer.has_origin(&slot, source)) {
        return Ok(Err(Outcome::Skipped("it is a plugin already".into())));
    }
    // The name may be a standard plugin's, whose grants this server must not get.
    if slot.has_file || slot.locked.is_some() || session.installer.has_grants(name) {
        return place(session, &format!("{name}-server"), server);
    }
    Ok(Ok((name.to_owned(), slot)))
}

async fn import_one(session: &Session, name: &str, server: &Server, flags: &Import) -> Result<Outcome> {
    let (name, slot) = match place(session, name, server)? {
        Ok(place) => place,
        Err(skipped) => return Ok(skipped),
    };
    let asks = keyboard::is_attended() && !flags.build;
    let cause = match plan(server, flags) {
        Err(cause) => cause,
        Ok(Buildable { package, .. }) if asks && declines(&name, &package).await => {
            "you chose not to build it".into()
        }
        Ok(Buildable { package, options }) => match add_server(session, slot, &package, options).await {
            Ok(()) => return Ok(Outcome::Built(format!("plugin `{name}`, from {package}"))),
            Err(error) => {
                terminal::error(&format!("cannot build `{name}`: {}", exit::explain(&error)));
                // Whoever asked for a sandbox must not silently get none.
                if !asks || !confirm("Mount it, without a sandbox?").await {
                    return Ok(Outcome::Failed(
                        "it did not build; --mount imports it without a sandbox".into(),
                    ));
                }
                "it did not build".into()
            }
        },
    };
    let sandbox = &session.builder().await?.sandbox;
    session.installer.exclusively(|| session.config.write_section(&server.section(&name), sandbox))?;
    Ok(Outcome::Mounted(format!("mounted as [mcp.{name}]: {cause}")))
}

async fn declines(name: &str, package: &str) -> bool {
    let answer =
        ask(&format!("Build `{name}` from {package} into a sandboxed plugin? If not, it is mounted. [Y/n]"))
            .await;
    matches!(answer.to_lowercase().as_str(), "n" | "no")
}

async fn show_plan(session: &Session, file: &Path, entries: &[Entry], flags: &Import) -> Result<ExitCode> {
    let (config, sandbox) = (session.config.clone().file(file), &session.builder().await?.sandbox);
    let foresee = |name: &str, server: &Server| {
        Ok(match (place(session, name, server)?, plan(server, flags)) {
            (Err(skipped), _) => skipped,
            (Ok((name, _)), Ok(Buildable { package, .. })) => {
                Outcome::Built(format!("would be built from {package}, as the plugin `{name}`"))
            }
            (Ok((name, _)), Err(cause)) => {
                let section = server.section(&name);
                config.check_text(&section, sandbox)?;
                terminal::print(&format!("{section}\n\n"))?;
                Outcome::Mounted(format!("would be mounted: {cause}"))
            }
        })
    };
    let outcome = |Entry { name, server }: &Entry| match server {
        Ok(server) => foresee(name, server).unwrap_or_else(|error| Outcome::Failed(exit::explain(&error))),
        Err(cause) => Outcome::Skipped(cause.clone()),
    };
    let outcomes = Vec::from_iter(entries.iter().map(outcome));
    terminal::print(&report(entries, &outcomes))?;
    Ok(status(&outcomes))
}

fn report(entries: &[Entry], outcomes: &[Outcome]) -> String {
    let row = |(entry, outcome): (&Entry, &Outcome)| {
        let (state, details) = match outcome {
            Outcome::Built(details) => ("sandboxed", details),
            Outcome::Mounted(details) => ("NOT sandboxed", details),
            Outcome::Skipped(details) => ("skipped", details),
            Outcome::Failed(details) => ("failed", details),
        };
        [entry.name.clone(), state.to_owned(), toolcrib::text::one_line(details, 300)]
    };
    terminal::table(&Vec::from_iter(entries.iter().zip(outcomes).map(row)))
}

fn show_variables(variables: &BTreeMap<String, String>, list: &Path) -> Result<()> {
    if variables.is_empty() {
        return Ok(());
    }
    let row = |(name, place): (&String, &String)| [format!("  {name}"), toolcrib::text::one_line(place, 300)];
    terminal::print(&format!(
        "\nWhat looks secret in {} was not copied. toolcrib starts only once these variables are set:\n{}\n\n",
        list.display(),
        terminal::table(&Vec::from_iter(variables.iter().map(row)))
    ))
}
