//! The `tools` import, by which a plugin calls the host's other tools. The registry does the calling.

use std::sync::Arc;

use serde_json::{Map, Value};
use wasmtime::component::Linker;

use super::bindings::toolcrib::plugin::tools as wit;
use super::contract::{Access, Capability, HasAccess, Provides};
use super::outstanding::{MAX_IDS, Outstanding};
use crate::admission::{Account, Charge, LIGHT, json};
use crate::registry::{Nest, Selection};
use crate::tool::{Attachment, Error, ErrorKind, Output, Traits, text};

/// The maximum number of bytes that are read of a name or a query. No tool's name is nearly as long.
const MAX_TEXT: usize = 4096;

#[derive(Default)]
pub struct Tools {
    outstanding: Outstanding<Answer>,
    /// The memory of the latest answer, which the host holds while the guest makes room for it.
    answer: Option<Charge>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub(crate) grant: Option<Arc<Selection>>,
}

struct Answer {
    outcome: Result<wit::Output, wit::Failure>,
    charge: Option<Charge>,
}

impl Capability for Tools {
    type Settings = Settings;

    const INTERFACES: &[&str] = &["toolcrib:plugin/tools@"];

    fn link<T: Provides<Self>>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
        wit::add_to_linker::<T, HasAccess<Self>>(linker, T::access)
    }
}

impl<'a> Access<'a, Tools> {
    fn granted(&self) -> Option<(&'a Arc<Nest>, &'a Arc<Selection>)> {
        self.context.shared_value().zip(self.settings.grant.as_ref())
    }

    /// Counts a call, and returns the future that makes it.
    fn prepare(&self, name: &str, mut arguments: String) -> impl Future<Output = Answer> + use<> {
        let name = name[..name.floor_char_boundary(MAX_TEXT)].to_owned();
        let admitted = match self.granted() {
            Some((nest, grant)) => nest.admit(&name).map(|()| (nest.clone(), grant.clone())),
            None => {
                let cause = "the calling plugin is not granted any tools";
                Err(Error::new(ErrorKind::NotAllowed, cause).with_tool_name(&name))
            }
        };
        // Arguments leave the plugin as a result does, so a secret that a server has echoed must not be in them.
        self.plugin.mask.string(&mut arguments);
        let caller = self.share.account.clone();
        async move {
            let (outcome, _counted) = match admitted {
                Ok((nest, grant)) => nest.call(grant, &name, arguments).await,
                Err(refusal) => (Err(refusal), None),
            };
            Answer::of(outcome, &caller).await.unwrap_or_else(|error| {
                let cause = format_args!("the call ran, but its result was dropped: {error}");
                Answer::failed(&Error::new(error.kind(), cause).with_tool_name(&name))
            })
        }
    }

    /// The nest, if the call has a place among the callers. Otherwise all its calls are refused, which takes no place.
    fn nest(&self) -> Option<&'a Nest> {
        self.context.value::<Nest>().filter(|nest| nest.may_call())
    }

    fn deliver(&mut self, answer: Option<Answer>) -> Result<wit::Output, wit::Failure> {
        let Answer { outcome, charge } = answer.unwrap_or_else(|| Answer::failed(&Error::cancelled()));
        self.state.answer = charge;
        outcome
    }
}

impl wit::Host for Access<'_, Tools> {
    async fn names(&mut self) -> wasmtime::Result<Vec<String>> {
        Ok(self.granted().map(|(nest, grant)| nest.names(grant)).unwrap_or_default())
    }

    async fn search(&mut self, query: String, limit: u32) -> wasmtime::Result<Vec<String>> {
        let query = text::clip(&query, MAX_TEXT);
        Ok(self.granted().map(|(nest, grant)| nest.search(grant, &query, limit as usize)).unwrap_or_default())
    }

    async fn describe(&mut self, name: String) -> wasmtime::Result<Option<wit::Definition>> {
        let Some(tool) = self.granted().and_then(|(nest, grant)| nest.get(grant, &name)) else {
            return Ok(None);
        };
        let definition = tool.definition();
        let traits = Traits { model_schema: None, needs: None, ..definition.traits.clone() };
        Ok(Some(wit::Definition {
            name,
            description: definition.description.clone(),
            schema: definition.model_schema().to_string(),
            metadata: Some(Value::from(traits).to_string()),
        }))
    }

    async fn call(
        &mut self,
        name: String,
        arguments: String,
    ) -> wasmtime::Result<Result<wit::Output, wit::Failure>> {
        let mut charge = self.share.account.memory();
        charge.resize_now(arguments.len())?;
        let call = self.prepare(&name, arguments);
        let answer = match self.nest() {
            Some(nest) => self.share.wait_for_calls(self.plugin, nest.errand.run(call)).await,
            None => Some(call.await),
        };
        Ok(self.deliver(answer))
    }

    async fn start(&mut self, name: String, arguments: String) -> wasmtime::Result<u32> {
        let (size, call) = (name.len() + arguments.len(), self.prepare(&name, arguments));
        Ok(self.state.outstanding.start(("calls", MAX_IDS), &self.share.account, size, call)?)
    }

    async fn wait(
        &mut self,
        ids: Vec<u32>,
        timeout_ms: Option<u32>,
    ) -> wasmtime::Result<Option<wit::Finished>> {
        let (has_nest, first) = (self.nest().is_some(), self.state.outstanding.wait(ids, timeout_ms));
        let finished =
            if has_nest { self.share.wait_for_calls(self.plugin, first).await } else { first.await };
        Ok(finished.map(|(id, answer)| wit::Finished { id, outcome: self.deliver(answer.ok()) }))
    }

    async fn cancel(&mut self, id: u32) -> wasmtime::Result<()> {
        self.state.outstanding.cancel(id);
        Ok(())
    }
}

impl Answer {
    /// Writes the outcome as text, which `caller` holds until the guest collects it.
    async fn of(outcome: Result<Output, Error>, caller: &Account) -> Result<Answer, Error> {
        let cost = json::output_size(outcome.as_ref().unwrap_or_else(|error| error.output()), LIGHT);
        let write = move || outcome.map(output).map_err(|error| failure(&error));
        let (outcome, mut charge) = (caller.untimed_work(cost, write).await?, caller.memory());
        let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        charge.resize_now(match &outcome {
            Ok(wit::Output { message, data, attachments, metadata }) => {
                let attached =
                    attachments.iter().map(|it| it.bytes.len() + length(&it.uri) + length(&it.metadata));
                length(message) + length(data) + length(metadata) + attached.sum::<usize>()
            }
            Err(failure) => failure.message.len() + length(&failure.data),
        })?;
        Ok(Answer { outcome, charge: Some(charge) })
    }

    fn failed(error: &Error) -> Answer {
        Answer { outcome: Err(failure(error)), charge: None }
    }
}

fn output(output: Output) -> wit::Output {
    let Output { message, data, attachments, status, instruction, audio_url, .. } = output;
    let fields = [("status", status), ("instruction", instruction), ("audio_url", audio_url)];
    let metadata =
        fields.into_iter().filter_map(|(key, text)| Some((key.to_owned(), text?.into()))).collect();
    let attachment = |Attachment { mime_type, bytes, uri, metadata }| wit::Attachment {
        mime_type,
        bytes,
        uri,
        metadata: unless_empty(metadata),
    };
    wit::Output {
        message,
        data: data.map(|data| data.to_string()),
        attachments: attachments.into_iter().map(attachment).collect(),
        metadata: unless_empty(metadata),
    }
}

fn unless_empty(object: Map<String, Value>) -> Option<String> {
    (!object.is_empty()).then(|| Value::Object(object).to_string())
}

fn failure(error: &Error) -> wit::Failure {
    wit::Failure {
        kind: error.kind().as_str().to_owned(),
        message: error.message().to_owned(),
        data: error.output().data.as_ref().map(Value::to_string),
    }
}
