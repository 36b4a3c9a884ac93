//! The `call` and `dispatch` subcommands.

use std::io::Read;
use std::process::ExitCode;
use std::sync::mpsc;

use anyhow::{Context as _, Result};
use toolcrib::{Config, Context, Error, ErrorKind, Event, Output, Registry, Value, text};

use crate::exit::{self, usage_error};
use crate::flags::{Caller, Provider};
use crate::load::with_tools;
use crate::signals::interrupted;
use crate::{approval, terminal};

/// The maximum size of standard input. A tool's own limit on arguments is normally far lower.
const MAX_INPUT: u64 = 256 << 20;

pub async fn call(
    config: Config,
    name: &str,
    arguments: Option<String>,
    json: bool,
    caller: Caller,
) -> Result<ExitCode> {
    let arguments = match arguments.unwrap_or_default() {
        dash if dash == "-" => read_input().await?,
        text => Ok(text),
    };
    let (sender, events) = mpsc::channel();
    let context = caller.context().with_approver(approval::ask).with_emitter(move |_, event| match event {
        Event::Client(event) if json => Ok(sender.send(event)?),
        other => {
            show_event(other);
            Ok(())
        }
    });
    let outcome = match arguments {
        Ok(arguments) => run(config, name, arguments, &context).await?,
        Err(error) => Err(Error::new(error.kind(), format_args!("{name}: {error}"))),
    };
    if json {
        let mut object = outcome.as_ref().map_or_else(Error::to_json, Output::to_json);
        let events: Vec<Value> = events.try_iter().collect();
        if !events.is_empty() {
            object["events"] = events.into();
        }
        terminal::print_json(&object.to_string())?;
    } else {
        print(&outcome)?;
    }
    Ok(exit::status(outcome.is_ok()))
}

async fn run(
    config: Config,
    name: &str,
    arguments: String,
    context: &Context,
) -> Result<Result<Output, Error>> {
    let (registry, interrupted) = (Registry::new(), interrupted()?);
    let applied = config.start(&registry)?;
    let call = async {
        registry.ready_for(name).await;
        registry.call(name, arguments, context).await
    };
    let outcome = tokio::select! {
        outcome = call => outcome,
        () = interrupted => Err(Error::new(ErrorKind::Cancelled, format_args!("{name}: the call was cancelled"))),
    };
    applied.stop().await;
    Ok(outcome)
}

fn print(outcome: &Result<Output, Error>) -> Result<()> {
    let output = match outcome {
        Ok(output) => output,
        Err(error) => {
            terminal::error(&format!("{error} [{}]", error.kind()));
            if let Some(data) = &error.output().data {
                terminal::note(&format!("data: {data}"));
            }
            return Ok(());
        }
    };
    if let Some(message) = &output.message {
        terminal::print(message)?;
    }
    if let Some(data) = &output.data {
        terminal::print_json(&data.to_string())?;
    }
    for (label, text) in
        [("status", &output.status), ("instruction", &output.instruction), ("audio", &output.audio_url)]
    {
        if let Some(text) = text {
            terminal::note(&format!("{label}: {text}"));
        }
    }
    for file in &output.attachments {
        terminal::note(&format!(
            "attachment: {}, {} bytes; --json prints it",
            file.mime_type,
            file.bytes.len()
        ));
    }
    Ok(())
}

fn show_event(event: Event) {
    match event {
        Event::Client(event) => terminal::note(&format!("event: {event}")),
        Event::Progress { done, total, message, .. } => {
            let total = total.map(|total| format!("/{total}")).unwrap_or_default();
            terminal::note(format!("progress: {done}{total} {}", message.unwrap_or_default()).trim_end());
        }
        // A plugin's log lines are in the host's log already.
        _ => {}
    }
}

pub async fn dispatch(config: Config, provider: Provider, strict: bool, caller: Caller) -> Result<ExitCode> {
    let format = provider.format(strict)?;
    let reply = read_input().await?.map_err(usage_error)?;
    let reply = text::parse_json(&reply).map_err(|error| {
        usage_error(format_args!("standard input is not JSON: {error}"))
            .with_help("pipe in the model's whole response, or its message")
    })?;
    let context = caller.context().with_approver(approval::ask).with_emitter(|_, event| {
        show_event(event);
        Ok(())
    });
    let answer =
        with_tools(config, async |registry, _| Ok(format.dispatch(registry, &reply, &context).await)).await?;
    // The user supplied the reply, so one that cannot be read is a usage error.
    let answer = answer.map_err(|problem| match problem.help() {
        Some(help) => usage_error(problem.message()).with_help(help),
        None => usage_error(problem.message()),
    })?;
    terminal::print_json(&format!("{answer:#}")).map(|()| ExitCode::SUCCESS)
}

/// The inner error is about the input itself, and `call` prints it as it would any failed call.
async fn read_input() -> Result<Result<String, Error>> {
    let read = || {
        let mut bytes = Vec::new();
        std::io::stdin().take(MAX_INPUT + 1).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = tokio::task::spawn_blocking(read).await?.context("cannot read standard input")?;
    if bytes.len() as u64 > MAX_INPUT {
        return Ok(Err(Error::new(
            ErrorKind::LimitExceeded,
            format_args!("standard input exceeded the limit of {} MiB", MAX_INPUT >> 20),
        )));
    }
    Ok(text::decode(&bytes)
        .map_err(|cause| Error::new(ErrorKind::InvalidArguments, format_args!("in standard input, {cause}"))))
}
