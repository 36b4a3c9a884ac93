//! Replaces a result that is too large by its start, and runs the tool that reads the rest.

use std::sync::Arc;

use serde_json::{Value, json};

use super::document;
use super::page::{fitting, length, page, shortened};
use super::search::search;
use super::shelf::Shelf;
use crate::admission::{Account, Held, LIGHT, Party, json};
use crate::registry::{Cap, Execute, Executed};
use crate::tool::{BoxFuture, Context, Definition, Error, ErrorKind, Output, Problem, text};

const NAME: &str = "read_result";
/// Room for what surrounds a page: its counts, the notice, and the keys that a format adds.
const FRAME: usize = 768;
/// Room for the keys that a format adds to a result that is not capped.
const KEYS: usize = 128;
/// The maximum number of characters of a status.
const MAX_STATUS: usize = 32;

pub(super) struct Keeper {
    pub max: usize,
    pub shelf: Shelf,
}

pub(super) fn definition() -> Definition {
    let schema = json!({
        "type": "object",
        "properties": {
            "handle": {"type": "string", "maxLength": 64},
            "path": {"type": "string", "maxLength": 1024, "description": "A JSON pointer, such as /data/rows or /message."},
            "offset": {"type": "integer", "minimum": 0, "description": "The `next` of the last page."},
            "query": {"type": "string", "minLength": 1, "maxLength": 256, "description": "Text to find, in any case."},
        },
        "required": ["handle"],
        "additionalProperties": false,
    });
    let description = "Pages or searches a result that was too large to show. In a script, the handle alone gives all of it.";
    let mut definition = Definition::new(NAME, description, schema);
    (definition.traits.is_core, definition.traits.read_only) = (true, true);
    definition
}

/// A result whose text has been moved out.
struct Split {
    outcome: Result<Output, Error>,
    stored: Vec<u8>,
    first_page: Value,
    /// What is shown of the message besides.
    lead: Option<String>,
}

impl Cap for Keeper {
    fn may_exceed(&self, outcome: &Result<Output, Error>) -> bool {
        // JSON's longest escape is six times its character, and an attachment's label is not measured here.
        let quick = (self.max - KEYS) / 6;
        let (message, output) = parts(outcome);
        let texts = [message, output.status.as_deref()].into_iter().flatten().map(str::len).sum::<usize>();
        !output.attachments.is_empty() || texts + json::output_size(output, quick) > quick
    }

    fn apply<'a>(
        &'a self,
        outcome: Result<Output, Error>,
        context: &'a Context,
        party: Party,
    ) -> BoxFuture<'a, Result<Output, Error>> {
        Box::pin(async move {
            let (max, (message, output)) = (self.max, parts(&outcome));
            let cost = message.map_or(0, str::len) + json::output_size(output, LIGHT);
            // The call has run, so it waits for a thread however long that takes.
            let split = Account::of(party).work(cost, move || split(outcome, max)).await?;
            let Split { mut outcome, stored, first_page: mut data, lead } = match split {
                Ok(split) => split,
                Err(fitting) => return *fitting,
            };
            data["bytes"] = stored.len().into();
            let size = text::size(stored.len());
            let notice = match self.shelf.put(context, stored).await {
                Ok(handle) => {
                    let expiry = humantime::format_duration(self.shelf.expiry);
                    data["handle"] = handle.as_str().into();
                    format!(
                        "The rest is kept for {expiry}: give the handle \"{handle}\" to {NAME}, to page, search or load it. For a part that is marked as cut, give its path."
                    )
                }
                Err(cause) => format!("The rest could not be kept, because {cause}. The call has run."),
            };
            let notice = format!("[This result has {size}, so only its start is shown. {notice}]");
            let message = lead.map_or(notice.clone(), |lead| format!("{lead}\n{notice}"));
            match &mut outcome {
                Ok(output) => output.message = Some(message),
                Err(error) => error.set_reason(&message),
            }
            outcome.as_mut().unwrap_or_else(Error::output_mut).data = Some(data);
            outcome
        })
    }
}

fn parts(outcome: &Result<Output, Error>) -> (Option<&str>, &Output) {
    match outcome {
        Ok(output) => (output.message.as_deref(), output),
        Err(error) => (Some(error.reason()), error.output()),
    }
}

/// Gives the outcome back if it fits.
fn split(mut outcome: Result<Output, Error>, max: usize) -> Result<Split, Box<Result<Output, Error>>> {
    let (message, output) = parts(&outcome);
    if !document::exceeds(message, output, max - KEYS) {
        return Err(Box::new(outcome));
    }
    let (message, is_error) = (message.map(str::to_owned), outcome.is_err());
    let output = outcome.as_mut().unwrap_or_else(Error::output_mut);
    let document = document::take(message, output);
    let path = document::main_part(&document);
    let ends = |key: &str, room| document[key].as_str().map(|text| both_ends(text, room));
    let lead = ends("message", max / 4).filter(|_| is_error || path != "/message");
    output.instruction = ends("instruction", max / 8);
    output.status = output.status.as_deref().map(|status| text::clip(status, MAX_STATUS).into_owned());
    output.as_sent = Default::default();

    // A script may print much, and then end with a short answer.
    let data = document.get("data").filter(|_| path != "/data").map(|data| shortened(data, max / 8));
    let room = max - FRAME - length(&(&lead, &data, &output.instruction, &output.status), max);
    let mut first_page = page(document.pointer(&path).unwrap_or(&document), 0, room);
    if let Some(data) = data {
        first_page["data"] = data;
    }
    first_page["path"] = path.into();
    first_page["parts"] =
        document.as_object().into_iter().flatten().map(|(key, _)| format!("/{key}")).collect();
    Ok(Split { stored: document::write(&document), outcome, first_page, lead })
}

/// An error's cause is at its start, and the calls that had already run are at its end.
fn both_ends(text: &str, room: usize) -> String {
    if length(&text, room) <= room {
        return text.to_owned();
    }
    let end = text.len() - fitting(text.chars().rev(), room / 2).map(char::len_utf8).sum::<usize>();
    format!("{} […] {}", String::from_iter(fitting(text.chars(), room / 2)), &text[end..])
}

impl Execute for Keeper {
    fn execute<'a>(
        &'a self,
        arguments: Held<Value>,
        context: &'a Context,
        account: &'a Account,
    ) -> BoxFuture<'a, Result<Executed, Error>> {
        Box::pin(async move {
            let handle = arguments["handle"].as_str().unwrap_or_default().trim();
            let stored = self.shelf.get(context, handle).await;
            let stored = stored.map_err(|cause| Error::new(ErrorKind::Unavailable, cause))?.ok_or_else(|| {
                Error::tool("this session has no result with that handle; it may have expired, or made room for later ones")
            })?;
            let mut charge = account.memory();
            charge.resize_now(stored.len())?;
            let measure = move || (json::parsed_size(&stored) + stored.len(), stored);
            let (size, stored) = account.work(charge.amount(), measure).await?;
            charge.resize(size).await?;
            let (is_whole, room) = (context.wants_whole_results(), self.max - FRAME);
            let work = move || {
                let output = read(&stored, &arguments, is_whole, room);
                if is_whole {
                    charge.keep();
                }
                output
            };
            account.work(size, work).await?.map(Executed::from)
        })
    }

    fn end_session<'a>(&'a self, session: &'a str) -> Option<(usize, BoxFuture<'a, Result<(), Problem>>)> {
        let store = &self.shelf.store.0;
        Some((Arc::as_ptr(store).addr(), store.end_session(session)))
    }
}

fn read(stored: &[u8], arguments: &Value, is_whole: bool, room: usize) -> Result<Output, Error> {
    let mut document = document::read(stored)?;
    let (query, offset) = (arguments["query"].as_str(), arguments["offset"].as_u64());
    let is_whole = is_whole && query.is_none() && offset.is_none();
    let path = match arguments["path"].as_str() {
        Some(path) if path.is_empty() || path.starts_with('/') => path.to_owned(),
        Some(path) => format!("/{path}"),
        None if is_whole => return Ok(document::into_output(document)),
        None if query.is_some() => String::new(),
        None => document::main_part(&document),
    };
    let parts = text::quoted(document.as_object().into_iter().flatten().map(|(key, _)| format!("/{key}")));
    let Some(value) = document.pointer_mut(&path) else {
        let cause =
            format_args!("the result has nothing at {}; its parts are {parts}", text::quoted([&path]));
        return Err(Error::new(ErrorKind::InvalidArguments, cause));
    };
    let offset = offset.map_or(0, |offset| offset.try_into().unwrap_or(usize::MAX));
    let mut data = match query {
        _ if is_whole => return Ok(Output::default().with_data(value.take())),
        Some(query) => search(value, &path, query, offset, room)?,
        None => page(value, offset, room),
    };
    data["path"] = text::clip(&path, 80).into();
    Ok(Output::default().with_data(data))
}
