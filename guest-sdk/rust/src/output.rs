//! What a tool returns.

use std::fmt::Display;

use serde_json::{Map, Value};

/// A tool's result, for when text or a `Serialize` value is not enough.
///
/// # Examples
///
/// ```
/// use toolcrib_sdk::{Output, json};
///
/// let output = Output::text("The export has started.").with_data(json!({ "job": 7 })).with_status("queued");
/// assert_eq!(output.data(), Some(json!({ "job": 7 })));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Output {
    /// Text for the model.
    pub message: Option<String>,
    /// A structured result, as JSON text.
    pub(crate) data: Option<String>,
    /// Images, sounds and files that go with the result.
    pub attachments: Vec<Attachment>,
    /// The keys `instruction`, `client_event`, `audio_url` and `status`, each set by its `with_` method.
    pub metadata: Map<String, Value>,
}

impl Output {
    /// Creates a result that has only a message.
    pub fn text(message: impl Into<String>) -> Output {
        Output { message: Some(message.into()), ..Output::default() }
    }

    /// The structured result, if there is one.
    pub fn data(&self) -> Option<Value> {
        serde_json::from_str(self.data.as_deref()?).ok()
    }

    /// Adds a structured result. Build one from any `Serialize` value with `json!(value)`.
    pub fn with_data(mut self, data: Value) -> Output {
        self.data = Some(data.to_string());
        self
    }

    /// Adds an image, a sound or a file.
    pub fn with_attachment(mut self, attachment: Attachment) -> Output {
        self.attachments.push(attachment);
        self
    }

    /// Tells the model how to word its next reply.
    pub fn with_instruction(self, instruction: impl Into<String>) -> Output {
        self.with_metadata("instruction", instruction.into().into())
    }

    /// Sends a JSON object to the client's user interface once the call has succeeded.
    pub fn with_client_event(self, event: Value) -> Output {
        self.with_metadata("client_event", event)
    }

    /// Sets the URL of audio for the client to play.
    pub fn with_audio_url(self, url: impl Into<String>) -> Output {
        self.with_metadata("audio_url", url.into().into())
    }

    /// Sets a status that the model sees instead of "success", such as "queued".
    pub fn with_status(self, status: impl Into<String>) -> Output {
        self.with_metadata("status", status.into().into())
    }

    fn with_metadata(mut self, key: &str, value: Value) -> Output {
        self.metadata.insert(key.to_owned(), value);
        self
    }
}

/// An image, a sound or a file that goes with a result.
///
/// # Examples
///
/// ```
/// use toolcrib_sdk::{Attachment, Output};
///
/// let table = Attachment::new("text/csv", "city,degrees\nBern,21\n").with_name("weather.csv");
/// let output = Output::text("Exported one row.").with_attachment(table);
/// assert_eq!(output.attachments.len(), 1);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Attachment {
    /// The media type, such as `image/png`.
    pub mime_type: String,
    /// The content.
    pub bytes: Vec<u8>,
    /// Where the content came from.
    pub uri: Option<String>,
    /// A file name to show.
    pub name: Option<String>,
}

impl Attachment {
    /// Creates an attachment with no name or URI.
    pub fn new(mime_type: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Attachment {
        Attachment { mime_type: mime_type.into(), bytes: bytes.into(), uri: None, name: None }
    }

    /// Sets the file name to show.
    pub fn with_name(mut self, name: impl Into<String>) -> Attachment {
        self.name = Some(name.into());
        self
    }

    /// Sets where the content came from.
    pub fn with_uri(mut self, uri: impl Into<String>) -> Attachment {
        self.uri = Some(uri.into());
        self
    }
}

/// A tool's failure, which the model reads. Any `Display` type converts into it, so `?` works on any error.
///
/// # Examples
///
/// ```
/// use toolcrib_sdk::{Error, Output, Result, json};
///
/// fn parse_age(text: &str) -> Result<u8> {
///     Ok(text.parse()?)
/// }
/// assert_eq!(parse_age("ten").unwrap_err().message(), "invalid digit found in string");
///
/// let error = Error::from_output(Output::text("no such city").with_data(json!({ "closest": "Bern" })));
/// assert_eq!(error.message(), "no such city");
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Error(pub(crate) Box<Output>);

/// A result whose error the model reads.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Creates an error that has more than a message, such as data or an instruction.
    pub fn from_output(output: Output) -> Error {
        Error(Box::new(output))
    }

    /// The text that the model reads.
    pub fn message(&self) -> &str {
        self.0.message.as_deref().unwrap_or_default()
    }

    /// The whole error: its message and any other parts.
    pub fn output(&self) -> &Output {
        &self.0
    }
}

impl<E: Display> From<E> for Error {
    fn from(error: E) -> Error {
        // The alternate form makes anyhow and eyre print their causes too.
        Error::from_output(Output::text(format!("{error:#}")))
    }
}
