//! Runs one call in a new instance, and turns the guest's answer into the call's result.
//!
//! The arguments are written before the call waits, and the answer is read after it has given up its
//! place. So a waiting call holds only text, and a large answer delays no other call.

use std::sync::Arc;

use serde_json::Value;

use super::call::{Answer, Arguments, Call};
use super::link::Linked;
use super::{Shape, foreign, server, tool, toolset};
use crate::admission::{Account, Charge, Held, LIGHT, UNCOUNTED_BYTES, json, rarely};
use crate::registry::Executed;
use crate::sandbox::failure;
use crate::sandbox::guest::Policy;
use crate::sandbox::instance::Run;
use crate::sandbox::mask::Mask;
use crate::tool::{BoxFuture, Context, Error, Output, Usage};

/// Writes the validated arguments as JSON. The guest never gets the model's own text, because that
/// could contain a key twice, and the guest's parser might pick the value that was not validated.
pub(in crate::sandbox) async fn prepare(
    shape: &Shape,
    arguments: Held<Value>,
    limit: usize,
    account: &Account,
) -> Result<Held<Arguments>, Error> {
    let (is_foreign, size) = (matches!(shape, Shape::Foreign(_)), arguments.size());
    let write = move || {
        let (value, charge) = arguments.into_parts();
        if is_foreign {
            return Ok(Held::new(Arguments { json: String::new(), fields: value }, charge));
        }
        let json = serde_json::to_string(&value)?;
        drop(value);
        let (length, mut written) = (json.len(), Held::new(Arguments { json, fields: Value::Null }, charge));
        written.set_size(length);
        if length > limit { Err(Error::too_large("the arguments", limit)) } else { Ok(written) }
    };
    account.work(size, write).await?
}

/// An answer as it was copied out of the guest.
enum Raw {
    Text(Result<String, String>),
    Toolset(toolset::RawAnswer),
    Server(toolset::RawAnswer),
    Foreign(foreign::Returned),
}

/// What is left of a call once its instance is gone.
pub(in crate::sandbox) struct Finished {
    raw: Raw,
    charge: Charge,
    policy: Arc<Policy>,
    usage: Usage,
    was_refused_memory: bool,
    is_disk_full: bool,
    commit: Option<BoxFuture<'static, Result<(), Error>>>,
}

pub(in crate::sandbox) async fn execute(
    shape: &Shape,
    run: &mut Run,
    code: &Linked,
    mut call: Call<'_>,
) -> Result<Finished, Error> {
    let raw = match shape {
        Shape::Tool => tool::execute(run, code, &call.arguments.json).await.map(Raw::Text),
        Shape::Toolset | Shape::Server(_) => {
            let answer = toolset::call(run, code, call.name, &call.arguments.json).await;
            answer.map(if shape.server().is_some() { Raw::Server } else { Raw::Toolset })
        }
        Shape::Foreign(_) => rarely(|| foreign::execute(run, code, &mut call)).await.map(Raw::Foreign),
    };
    let usage = run.usage();
    let guest = run.store.data_mut();
    guest.share.account.count_run(usage.time);
    guest.capabilities.files.clean_up().await;
    guest.share.sent.keep();
    let raw = raw.map_err(|error| error.with_usage(Some(usage)))?;
    // It was in the guest's memory, which is about to be freed.
    let mut charge = guest.share.account.memory();
    charge.force(raw.size());
    Ok(Finished {
        raw,
        charge,
        policy: guest.policy.clone(),
        usage,
        was_refused_memory: guest.memory.was_refused,
        is_disk_full: guest.capabilities.files.is_disk_full(),
        commit: guest.capabilities.state.take_commit(),
    })
}

impl Finished {
    /// Whether the answer can be converted at once, and without being counted.
    pub fn is_small(&self) -> bool {
        let fits = |size| size <= UNCOUNTED_BYTES && self.cost(size) <= LIGHT;
        self.charge.amount() <= json::SHORT
            || self.charge.amount() <= UNCOUNTED_BYTES && self.raw.converted_size().is_ok_and(fits)
    }

    fn cost(&self, size: usize) -> usize {
        if self.policy.plugin.mask.is_empty() { size } else { size.saturating_mul(Mask::COST_PER_BYTE) }
    }

    /// The memory for the result, and for the copies that sending it takes, stays counted in `account`.
    pub async fn convert_large(
        self,
        tool: &str,
        context: &Context,
        account: &Account,
    ) -> Result<Executed, Error> {
        let (usage, size) = (self.usage, self.charge.amount());
        let with_usage = |error: Error| error.with_usage(Some(usage));
        let estimate = move || (self.raw.converted_size(), self);
        let (size, mut finished) = account.work(size, estimate).await.map_err(with_usage)?;
        let size = size.map_err(with_usage)?;
        finished.charge.resize(size).await.map_err(with_usage)?;
        finished.charge.keep();
        let (cost, tool, context) = (finished.cost(size), tool.to_owned(), context.clone());
        account.work(cost, move || finished.convert(&tool, &context)).await.map_err(with_usage)?
    }

    pub fn convert(self, tool: &str, context: &Context) -> Result<Executed, Error> {
        let Finished { raw, policy, usage, commit, .. } = self;
        let with_usage = |error: Error| error.with_usage(Some(usage));
        match raw.into_answer(&policy, tool, context).map_err(with_usage)? {
            Ok(mut output) => {
                policy.plugin.mask.output(&mut output);
                output.usage = Some(usage);
                Ok(Executed { output, commit })
            }
            // An interpreter reports refused memory as its own exception, which would hide the cause.
            Err(_) if self.was_refused_memory => Err(with_usage(failure::out_of_memory(&policy.plugin))),
            Err(mut output) => {
                policy.plugin.mask.output(&mut output);
                // WASI's streams cannot say why a write failed, so the guest knows only of an I/O error.
                if self.is_disk_full {
                    tracing::error!(
                        "plugin `{}` could not write a file, because the disk is full",
                        policy.plugin.id
                    );
                    output.message.get_or_insert_default().push_str(" (the disk is full)");
                }
                Err(with_usage(Error::from_output(output)))
            }
        }
    }
}

impl Raw {
    fn size(&self) -> usize {
        match self {
            Raw::Text(Ok(text) | Err(text)) => text.len(),
            Raw::Toolset(Ok(output) | Err(output)) | Raw::Server(Ok(output) | Err(output)) => {
                toolset::size(output)
            }
            Raw::Foreign(returned) => returned.size,
        }
    }

    /// The most memory that the answer takes at once, from here to its client. It fails for an answer
    /// with too many values.
    fn converted_size(&self) -> Result<usize, Error> {
        Ok(match self {
            Raw::Text(Ok(text) | Err(text)) => sent_size(text),
            Raw::Toolset(Ok(output) | Err(output)) | Raw::Server(Ok(output) | Err(output)) => {
                toolset::check_values(output)?;
                // Data is sent both as JSON and as text, and attachments in Base64.
                let json = toolset::json_parts(output)
                    .map(|text| json::parsed_size(text.as_bytes()) + 4 * text.len());
                let attached = output.attachments.iter().map(|file| 4 * file.bytes.len());
                let size =
                    output.message.as_deref().map_or(0, sent_size) + json.chain(attached).sum::<usize>();
                // A server's result is also kept as it was sent.
                if matches!(self, Raw::Server(_)) { 2 * size } else { size }
            }
            Raw::Foreign(returned) => 4 * returned.size,
        })
    }

    fn into_answer(self, policy: &Policy, tool: &str, context: &Context) -> Result<Answer, Error> {
        match self {
            Raw::Text(text) => Ok(text.map(Output::text).map_err(Output::text)),
            Raw::Toolset(answer) => toolset::convert_answer(answer),
            Raw::Server(answer) => server::convert_answer(answer, tool, policy, context),
            Raw::Foreign(returned) => returned.into_answer(&policy.plugin.limits),
        }
    }
}

/// A text and its copy in JSON, where a control character takes six bytes.
fn sent_size(text: &str) -> usize {
    2 * text.len() + 5 * text.bytes().filter(|byte| *byte < b' ' && *byte != b'\n').count()
}
