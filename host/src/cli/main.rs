//! The `toolcrib` command: parses flags, wires the library together, and prints.

mod build;
mod call;
mod check;
mod flags;
mod list;
mod project;
mod serve;
mod terminal;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use flags::{Command, Flags};
use toolcrib::{Applied, Config, Problem, ProblemKind, Registry};

/// The exit status for wrong usage or configuration. A failed call or check has 1.
const MISUSE: u8 = 2;

fn main() -> ExitCode {
    let flags = Flags::parse();
    terminal::start_log();
    // Tokio looks for I/O and new tasks only every 61 turns by default, and a spinning guest's turn is long.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .event_interval(1)
        .global_queue_interval(1)
        .build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| {
        // On a worker, so that no call crosses threads to reach the timers or the sockets.
        let outcome = runtime.block_on(runtime.spawn(run(flags)));
        // A thread that still waits on standard input must not hold up the exit.
        runtime.shutdown_timeout(std::time::Duration::from_millis(200));
        outcome?
    });
    outcome.unwrap_or_else(|error| {
        terminal::error(&explained(&error));
        let is_misuse =
            error.downcast_ref::<Problem>().is_some_and(|problem| problem.kind() == ProblemKind::Config);
        ExitCode::from(if is_misuse { MISUSE } else { 1 })
    })
}

async fn run(Flags { options, command }: Flags) -> Result<ExitCode> {
    let config = options.config();
    match command {
        Command::List { format, strict } => list::list(config, format, strict).await,
        Command::Search { words, limit, json } => list::search(config, &words.join(" "), limit, json).await,
        Command::Calls { limit, session, json } => list::calls(&config, session.as_deref(), limit, json),
        Command::Call { name, arguments, json, caller } => {
            call::call(config.on_event(terminal::show_event_briefly), &name, arguments, json, caller).await
        }
        Command::Dispatch { format, strict, caller } => {
            call::dispatch(config.on_event(terminal::show_event_briefly), format, strict, caller).await
        }
        Command::Serve(how) => serve::serve(config, how).await,
        Command::Check { files } => check::check(config, files).await,
        Command::New { path, lang } => build::new(&path, lang),
        Command::Build { paths, watch } => build::build(config, paths, watch).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Flags::command(), "toolcrib", &mut script);
            terminal::print(&String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
        }
    }
}

/// Loads the configuration once, runs `work`, and lets mounted servers end.
async fn with_tools<T>(
    config: Config,
    work: impl AsyncFnOnce(&Registry, &Applied) -> Result<T>,
) -> Result<T> {
    let registry = Registry::new();
    let applied = config.load(&registry).await?;
    let outcome = work(&registry, &applied).await;
    applied.stop().await;
    outcome
}

/// An error with its causes, and the help of the problem behind it.
fn explained(error: &anyhow::Error) -> String {
    match error.downcast_ref::<Problem>().and_then(Problem::help) {
        Some(help) => format!("{error:#}\n  help: {help}"),
        None => format!("{error:#}"),
    }
}

fn misuse(cause: impl std::fmt::Display) -> Problem {
    Problem::new(ProblemKind::Config, cause)
}

fn status(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Resolves on Ctrl-C or SIGTERM. It listens from the moment that it is called.
fn interrupted() -> Result<impl Future<Output = ()> + Send> {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        Ok(async move {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
        })
    }
    #[cfg(not(unix))]
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
