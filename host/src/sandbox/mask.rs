//! Replaces a plugin's secrets wherever they appear in what leaves the sandbox or enters it.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use regex::bytes::{Regex, RegexBuilder};
use serde_json::{Map, Value};

use crate::tool::Output;

const REDACTED: &str = "[redacted]";

/// One pattern for each secret. It is cheap to clone, and with no secrets it costs nothing to apply.
#[derive(Clone)]
pub(super) struct Mask(Arc<[Regex]>);

impl Mask {
    /// Each item lists the encodings of one secret. The secrets are replaced in the order given.
    pub fn new(secrets: impl IntoIterator<Item = Vec<String>>) -> Mask {
        let pattern = |mut encodings: Vec<String>| {
            // The first alternative that matches wins, so a short one must not hide a longer one.
            encodings.sort_by_key(|encoding| Reverse(encoding.len()));
            let alternatives: Vec<_> = encodings.iter().map(|encoding| regex::escape(encoding)).collect();
            let pattern = RegexBuilder::new(&alternatives.join("|")).size_limit(usize::MAX).build();
            pattern.expect("escaped text is a valid pattern")
        };
        Mask(secrets.into_iter().map(pattern).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let mut bytes = Cow::Borrowed(bytes);
        for secret in self.0.iter() {
            if let Cow::Owned(masked) = secret.replace_all(&bytes, REDACTED.as_bytes()) {
                bytes = Cow::Owned(masked);
            }
        }
        bytes
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.bytes(text.as_bytes()) {
            Cow::Borrowed(_) => Cow::Borrowed(text),
            Cow::Owned(masked) => Cow::Owned(String::from_utf8_lossy(&masked).into_owned()),
        }
    }

    pub fn string(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.text(text) {
            *text = masked;
        }
    }

    pub fn value(&self, value: &mut Value) {
        match value {
            _ if self.is_empty() => {}
            Value::String(text) => self.string(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => self.fields(fields),
            _ => {}
        }
    }

    fn fields(&self, fields: &mut Map<String, Value>) {
        let mask = |(mut key, mut field)| {
            self.string(&mut key);
            self.value(&mut field);
            (key, field)
        };
        *fields = std::mem::take(fields).into_iter().map(mask).collect();
    }

    pub fn output(&self, output: &mut Output) {
        if self.is_empty() {
            return;
        }
        let Output { status, message, data, instruction, client_event, audio_url, attachments, .. } = output;
        [status, message, instruction, audio_url].into_iter().flatten().for_each(|text| self.string(text));
        [data, client_event].into_iter().flatten().for_each(|value| self.value(value));
        for attachment in attachments {
            attachment.bytes = self.bytes(&attachment.bytes).into_owned();
            if let Some(uri) = &mut attachment.uri {
                self.string(uri);
            }
            self.fields(&mut attachment.metadata);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::tool::Attachment;

    #[test]
    fn every_part_of_an_output_is_masked() {
        let output_with = |text: &str| {
            Output::text(text)
                .with_status(text)
                .with_instruction(text)
                .with_audio_url(text)
                .with_data(json!([{text: text}, 7]))
                .with_client_event(json!({"text": text}))
                .with_attachment(Attachment::new("text/plain", text).with_name(text).with_uri(text))
        };
        let mut output = output_with("a s3.ret b s3xret");
        Mask::new([vec!["s3.ret".to_owned()]]).output(&mut output);
        assert_eq!(output, output_with("a [redacted] b s3xret"));
    }

    #[test]
    fn an_encoding_that_starts_with_another_is_masked_whole() {
        assert_eq!(Mask::new([vec!["key%".to_owned(), "key%25".to_owned()]]).text("key%25!"), "[redacted]!");
    }
}
