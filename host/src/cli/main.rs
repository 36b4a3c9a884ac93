//! The `toolcrib` command. It parses `flags`, calls the library through its public API, and prints
//! through `terminal`. The subcommands are in `build`, `call`, `check`, `data`, `install`, `list`, `serve`, `setup` and `test`.

mod approval;
mod build;
mod build_host;
mod call;
mod check;
mod data;
mod data_flags;
mod exit;
mod flags;
mod install;
mod install_flags;
mod keyboard;
mod lagging;
mod list;
mod load;
mod log;
mod needs;
mod open_files;
mod projects;
mod serve;
mod setup;
mod setup_flags;
mod signals;
mod terminal;
mod test;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use flags::{Command, Flags, LogFormat};

fn main() -> ExitCode {
    toolcrib::run_if_compile_worker();
    let flags = Flags::parse();
    if flags.options.log_format == LogFormat::Json {
        terminal::use_json();
    }
    log::start();
    // Variables that were meant for another program must not stop this one.
    let traces = toolcrib::Traces::from_env().inspect_err(|problem| tracing::warn!("{problem:#}"));
    // By default Tokio checks for I/O and new tasks only after every 61 polls, and one poll of a busy guest is long.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .event_interval(1)
        .global_queue_interval(1)
        .build();
    let outcome = runtime.map_err(Into::into).and_then(|runtime| {
        // Spawned on a worker thread, so that calls run on the threads that drive the timers and sockets.
        let outcome = runtime.block_on(runtime.spawn(run(flags)));
        // A thread that still waits on standard input must not hold up the exit.
        runtime.shutdown_timeout(std::time::Duration::from_millis(200));
        outcome?
    });
    let status = outcome.unwrap_or_else(|error| {
        terminal::error(&exit::explain(&error));
        exit::status_for(&error)
    });
    drop(traces);
    lagging::finish();
    status
}

async fn run(Flags { options, command }: Flags) -> Result<ExitCode> {
    let config = options.config();
    match command {
        Command::Init(flags) => setup::init(config, flags).await,
        Command::Import(flags) => setup::import(config, flags).await,
        Command::List { format, strict, identity } => list::list(config, format, strict, &identity).await,
        Command::Search { words, limit, json, identity } => {
            list::search(config, &words.join(" "), limit, json, &identity).await
        }
        Command::Calls(flags) => data::calls(&config, flags).await,
        Command::State(command) => data::state(&config, command).await,
        Command::Backup { to } => data::back_up(&config, &to).await,
        Command::Restore { from, replace } => data::restore(&config, &from, replace.into()).await,
        Command::Migrate(replace) => data::migrate(&config, replace.into()).await,
        Command::Call { name, arguments, json, caller } => {
            call::call(config.on_event(terminal::show_event_during_call), &name, arguments, json, caller)
                .await
        }
        Command::Dispatch { format, strict, caller } => {
            call::dispatch(config.on_event(terminal::show_event_during_call), format, strict, caller).await
        }
        Command::Serve(flags) => serve::serve(config, flags).await,
        Command::Check { files } => check::check(config, files).await,
        Command::Add(flags) => install::add(config, flags).await,
        Command::Sync { names, prune } => install::sync(config, &names, prune).await,
        Command::Update(flags) => install::update(config, flags).await,
        Command::Remove { names } => install::remove(&config, &names),
        Command::Publish { file, reference } => install::publish(config, &file, &reference).await,
        Command::New { path, lang } => build::new(&path, lang),
        Command::Build(flags) => build::build(config, flags).await,
        Command::Test { path, arguments } => test::test(config, &path, arguments).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Flags::command(), "toolcrib", &mut script);
            terminal::print(&String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
        }
    }
}
