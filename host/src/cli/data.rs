//! The subcommands for stored data: `calls`, `state`, `backup`, `restore` and `migrate`.

use std::error::Error;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use toolcrib::storage::{CallFilter, Counts, Database, Existing, JournalEntry, Selection, StoredState};
use toolcrib::text::one_line;
use toolcrib::{Config, Problem, json};

use crate::data_flags::{Calls, State};
use crate::exit::usage_error;
use crate::terminal;

const SAME_FLAGS: &str = "name the same --config, --dir, --data-dir and --database as the server has";

pub async fn state(config: &Config, command: State) -> Result<ExitCode> {
    let database = match command {
        State::Export { .. } | State::Erase { .. } => open_existing(config)?,
        State::List { .. } | State::Import { .. } => config.open_database()?,
    };
    match command {
        State::List { whose, json } => list(&database, &whose.into(), json).await?,
        State::Export { whose } => match database.export(&whose.into(), io::stdout()).await {
            Ok(Counts { keys: 0, .. }) => note_nothing(&database),
            Err(problem) if !is_broken_pipe(&problem) => return Err(problem.into()),
            _ => {}
        },
        State::Import { file, whose, replace } => {
            let input: Box<dyn Read + Send> = match file.to_str() {
                Some("-") => Box::new(io::stdin()),
                _ => Box::new(File::open(&file).with_context(|| format!("cannot read {}", file.display()))?),
            };
            let counts = database.import(&whose.into(), input, replace.into()).await?;
            terminal::print(&format!("imported {} into {database}", plural(counts.keys, "key")))?;
        }
        State::Erase { whose } => {
            let counts = database.erase(&whose.into()).await?;
            terminal::print(&format!("erased {} from {database}", describe(counts)))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn is_broken_pipe(problem: &Problem) -> bool {
    problem.source().and_then(|cause| cause.downcast_ref()).map(io::Error::kind)
        == Some(io::ErrorKind::BrokenPipe)
}

async fn list(database: &Database, selection: &Selection, json: bool) -> Result<()> {
    let listed = database.list(selection).await?;
    if listed.is_empty() {
        note_nothing(database);
    }
    if json {
        return terminal::print_json(&format!("{:#}", json!(listed)));
    }
    let row = |StoredState { plugin, user, session, keys, bytes, .. }: &StoredState| {
        let name = |name: Option<&str>| name.map_or("-".to_owned(), |name| one_line(name, 300));
        [
            name(Some(plugin)),
            name(user.as_deref()),
            name(session.as_deref()),
            keys.to_string(),
            bytes.to_string(),
        ]
    };
    let header = ["PLUGIN", "USER", "SESSION", "KEYS", "BYTES"].map(String::from);
    let rows = Vec::from_iter([header].into_iter().chain(listed.iter().map(row)));
    if listed.is_empty() { Ok(()) } else { terminal::print(&terminal::table(&rows)) }
}

fn note_nothing(database: &Database) {
    terminal::note(&format!("no state in {database} matches\n  help: {SAME_FLAGS}"));
}

/// Opens the database for a task that would seem to succeed in the wrong directory.
fn open_existing(config: &Config) -> Result<Database, Problem> {
    let database = config.open_database()?;
    if database.is_server() { Ok(database) } else { existing_files(config) }
}

fn existing_files(config: &Config) -> Result<Database, Problem> {
    let dir = config.places()?.data_dir.unwrap_or_default();
    if ["state.db", "journal.db"].iter().any(|name| dir.join(name).exists()) {
        return Ok(Database::sqlite(dir));
    }
    Err(usage_error(format_args!("there is no state.db or journal.db in {}", dir.display()))
        .with_help(SAME_FLAGS))
}

pub async fn back_up(config: &Config, dir: &Path) -> Result<ExitCode> {
    let database = open_existing(config)?;
    report_copy(database.back_up(dir).await?, database, dir.display())
}

pub async fn restore(config: &Config, dir: &Path, existing: Existing) -> Result<ExitCode> {
    let database = config.open_database()?;
    report_copy(database.restore(dir, existing).await?, dir.display(), database)
}

pub async fn migrate(config: &Config, existing: Existing) -> Result<ExitCode> {
    let target = config.open_database()?;
    if !target.is_server() {
        return Err(usage_error("there is no database to copy into")
            .with_help("pass --database postgres://...")
            .into());
    }
    let source = existing_files(config)?;
    report_copy(target.copy_from(&source, existing).await?, source, target)
}

fn report_copy(counts: Counts, from: impl std::fmt::Display, to: impl std::fmt::Display) -> Result<ExitCode> {
    terminal::print(&format!("copied {} from {from} to {to}", describe(counts))).map(|()| ExitCode::SUCCESS)
}

fn describe(counts: Counts) -> String {
    format!("{} and {}", plural(counts.keys, "key"), plural(counts.calls, "call"))
}

fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub async fn calls(config: &Config, flags: Calls) -> Result<ExitCode> {
    let (database, limit, json) = (config.open_database()?, flags.limit, flags.json);
    let filter = CallFilter::from(flags);
    let entries = database.calls(&filter, limit).await?;
    if entries.is_empty() && limit > 0 {
        terminal::note(&match database.calls(&CallFilter::default(), 1).await?.is_empty() {
            true => format!(
                "no calls are on record\n  help: calls are recorded only with `journal = true` in the configuration; {SAME_FLAGS}"
            ),
            false if filter.selection.session.is_some() => {
                "no calls that match are on record for that session".into()
            }
            false => "no calls that match are on record".into(),
        });
    }
    if json {
        terminal::print_json(&format!("{:#}", json!(entries)))?;
    } else if !entries.is_empty() {
        let row = |entry: &JournalEntry| {
            [
                humantime::format_rfc3339_seconds(entry.started).to_string(),
                if entry.parent.is_some() { "> " } else { "" }.to_owned() + &one_line(&entry.tool, 64),
                one_line(entry.error.as_ref().unwrap_or(&entry.status), 64),
                entry.micros.map(|micros| format!("{:.1} ms", micros as f64 / 1000.0)).unwrap_or_default(),
                one_line(entry.user.as_deref().unwrap_or_default(), 40),
                entry.approval.clone().unwrap_or_default(),
                one_line(entry.session.as_deref().unwrap_or_default(), 40),
                if entry.arguments.is_null() {
                    String::new()
                } else {
                    one_line(&entry.arguments.to_string(), 80)
                },
            ]
        };
        let header = ["STARTED", "TOOL", "OUTCOME", "TIME", "USER", "APPROVAL", "SESSION", "ARGUMENTS"]
            .map(String::from);
        let mut rows: Vec<_> = [header].into_iter().chain(entries.iter().map(row)).map(Vec::from).collect();
        // The columns for users and approval appear only where there are some.
        for column in [5, 4] {
            if rows[1..].iter().all(|row| row[column].is_empty()) {
                rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        terminal::print(&terminal::table(&rows))?;
    }
    Ok(ExitCode::SUCCESS)
}
