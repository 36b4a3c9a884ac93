//! What a call returns.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::as_sent::AsSent;

/// A call's result.
///
/// ```
/// use toolcrib::{Output, json};
///
/// let output = Output::text("Order placed.").with_data(json!({"id": 7})).with_status("queued");
/// assert_eq!(output.to_json(), json!({"status": "queued", "message": "Order placed.", "data": {"id": 7}}));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Output {
    /// The status that the model sees, if it is not "success".
    pub status: Option<String>,
    /// Text for the model.
    pub message: Option<String>,
    /// A structured result.
    pub data: Option<Value>,
    /// How the model should word its next reply.
    pub instruction: Option<String>,
    /// Sent to the context's emitter once the call has succeeded. The model does not see it.
    /// If a tool returns another call's output as its own, the event is sent again unless the tool removes it.
    pub client_event: Option<Value>,
    /// Audio for the client to play.
    pub audio_url: Option<String>,
    /// Images, sounds and files.
    pub attachments: Vec<Attachment>,
    /// What a sandboxed call used.
    pub usage: Option<Usage>,
    /// Whether this came from the result cache.
    pub cached: bool,
    /// Copied from [`Traits::skip_context_chunk`](crate::Traits::skip_context_chunk).
    pub skip_context_chunk: bool,
    /// Copied from [`Traits::persist_context`](crate::Traits::persist_context).
    pub persist_context: bool,
    pub(crate) as_sent: AsSent,
}

impl Output {
    /// Creates a result that is only text.
    pub fn text(message: impl Into<String>) -> Output {
        Output { message: Some(message.into()), ..Output::default() }
    }

    /// The status that the tool set, or else "success".
    pub fn status(&self) -> &str {
        self.status.as_deref().unwrap_or("success")
    }

    /// Adds a structured result.
    pub fn with_data(self, data: Value) -> Output {
        Output { data: Some(data), ..self }
    }

    /// Sets a status other than "success", such as "queued".
    pub fn with_status(self, status: impl Into<String>) -> Output {
        Output { status: Some(status.into()), ..self }
    }

    /// Tells the model how to word its next reply.
    pub fn with_instruction(self, instruction: impl Into<String>) -> Output {
        Output { instruction: Some(instruction.into()), ..self }
    }

    /// Sends a JSON object to the client's user interface once the call has succeeded.
    pub fn with_client_event(self, event: Value) -> Output {
        Output { client_event: Some(event), ..self }
    }

    /// Sets the URL of audio for the client to play.
    pub fn with_audio_url(self, url: impl Into<String>) -> Output {
        Output { audio_url: Some(url.into()), ..self }
    }

    /// Adds an image, a sound or a file.
    pub fn with_attachment(mut self, attachment: Attachment) -> Output {
        self.attachments.push(attachment);
        self
    }

    /// The object that `toolcrib call --json` prints, without the events.
    pub fn to_json(&self) -> Value {
        let mut object = Map::from_iter([("status".into(), self.status().into())]);
        self.write_parts(&mut object);
        Value::Object(object)
    }

    /// Keeps the MCP result that this output was read from.
    pub(crate) fn keep_as_sent(&mut self, result: Value) {
        self.as_sent = AsSent::new(result, self.fingerprint());
    }

    /// The MCP result that this output was read from, if it still says the same.
    #[cfg(feature = "mcp")]
    pub(crate) fn as_sent(&self) -> Option<&Value> {
        self.as_sent.get(|| self.fingerprint())
    }

    fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.status, &self.message, &self.data, &self.instruction).hash(&mut hasher);
        for Attachment { mime_type, bytes, uri, metadata } in &self.attachments {
            (mime_type, bytes, uri, metadata).hash(&mut hasher);
        }
        hasher.finish()
    }

    pub(super) fn write_parts(&self, object: &mut Map<String, Value>) {
        let attachments = self.attachments.iter().map(Attachment::to_json);
        let parts = [
            ("message", self.message.clone().map(Value::from)),
            ("data", self.data.clone()),
            ("instruction", self.instruction.clone().map(Value::from)),
            ("audio_url", self.audio_url.clone().map(Value::from)),
            ("attachments", (!self.attachments.is_empty()).then(|| attachments.collect())),
            ("usage", self.usage.map(Usage::to_json)),
            ("skip_context_chunk", self.skip_context_chunk.then_some(true.into())),
            ("persist_context", self.persist_context.then_some(true.into())),
        ];
        object.extend(parts.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
    }
}

impl From<String> for Output {
    fn from(message: String) -> Output {
        Output::text(message)
    }
}

impl From<&str> for Output {
    fn from(message: &str) -> Output {
        Output::text(message)
    }
}

impl From<()> for Output {
    fn from((): ()) -> Output {
        Output::default()
    }
}

/// A string becomes the message, null gives an empty output, and any other value becomes the data.
impl From<Value> for Output {
    fn from(value: Value) -> Output {
        match value {
            Value::Null => Output::default(),
            Value::String(message) => Output::text(message),
            data => Output::default().with_data(data),
        }
    }
}

/// An image, a sound or a file that goes with a result.
///
/// ```
/// use toolcrib::{Attachment, Output};
///
/// let table = Attachment::new("text/csv", "city,people\nOslo,717710\n").with_name("cities.csv");
/// let output = Output::text("Found one city.").with_attachment(table);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Attachment {
    /// The media type, such as `image/png`.
    pub mime_type: String,
    /// The content. It is empty if the attachment is only a link to `uri`.
    pub bytes: Vec<u8>,
    /// Where the content came from.
    pub uri: Option<String>,
    /// Anything else, such as a `name`.
    pub metadata: Map<String, Value>,
}

impl Attachment {
    /// Creates an attachment with no name or URI.
    pub fn new(mime_type: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Attachment {
        Attachment { mime_type: mime_type.into(), bytes: bytes.into(), uri: None, metadata: Map::new() }
    }

    /// Sets the file name to show.
    pub fn with_name(mut self, name: impl Into<String>) -> Attachment {
        self.metadata.insert("name".into(), name.into().into());
        self
    }

    /// Sets where the content came from.
    pub fn with_uri(self, uri: impl Into<String>) -> Attachment {
        Attachment { uri: Some(uri.into()), ..self }
    }

    /// The file name to show.
    pub fn name(&self) -> Option<&str> {
        self.metadata.get("name")?.as_str()
    }

    /// The content in standard Base64.
    pub fn base64(&self) -> String {
        BASE64_STANDARD.encode(&self.bytes)
    }

    /// Whether its media type is one that some client or model is shown as text.
    pub(crate) fn is_text(&self) -> bool {
        let kind = self.mime_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
        kind.starts_with("text/") || ["json", "xml", "yaml"].iter().any(|end| kind.ends_with(end))
    }

    fn to_json(&self) -> Value {
        let mut object = json!({ "mime_type": self.mime_type, "data": self.base64() });
        if let Some(uri) = &self.uri {
            object["uri"] = uri.as_str().into();
        }
        if !self.metadata.is_empty() {
            object["metadata"] = self.metadata.clone().into();
        }
        object
    }
}

/// What one sandboxed call used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The fuel used, which is about one unit for each WebAssembly instruction.
    pub fuel: u64,
    /// The peak size in bytes of the instance's memories and tables.
    pub memory: usize,
    /// The time from creating the instance to its answer.
    pub time: Duration,
}

impl Usage {
    pub(crate) fn to_json(self) -> Value {
        json!({ "fuel": self.fuel, "memory": self.memory, "micros": self.time.as_micros() as u64 })
    }
}
