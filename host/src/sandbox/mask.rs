//! Replaces a plugin's secrets wherever they appear in what leaves the sandbox or enters it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::escapes::{self, MAX_DEPTH, Unit};
use crate::tool::Output;

const REDACTED: &str = "[redacted]";

/// The texts to replace. It is cheap to clone, and with no secrets it costs nothing to apply.
#[derive(Clone)]
pub(super) struct Mask(Arc<[String]>);

impl Mask {
    /// The nanoseconds that masking a byte takes in text that is full of escapes.
    pub const COST_PER_BYTE: usize = 32;

    pub fn new(secrets: impl IntoIterator<Item = String>) -> Mask {
        Mask(secrets.into_iter().filter(|secret| !secret.is_empty()).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        if self.is_empty() {
            return Cow::Borrowed(bytes);
        }
        let mut can_start = [false; 256];
        self.0.iter().for_each(|secret| can_start[usize::from(secret.as_bytes()[0])] = true);
        // Everything before `copied` is in `masked`, or has been replaced there.
        let (mut masked, mut copied) = (Vec::new(), 0);
        for (start, byte) in bytes.iter().enumerate() {
            if !can_start[usize::from(*byte)] && !escapes::starts_escape(*byte) {
                continue;
            }
            let text = &bytes[start..];
            if !readings(text).any(|unit| can_start[usize::from(unit.bytes()[0])]) {
                continue;
            }
            let Some(length) =
                self.0.iter().filter_map(|secret| longest_match(text, secret.as_bytes())).max()
            else {
                continue;
            };
            // Secrets that overlap are replaced together, so that no part of either is left.
            if start >= copied {
                masked.extend_from_slice(&bytes[copied..start]);
                masked.extend_from_slice(REDACTED.as_bytes());
            }
            copied = copied.max(start + length);
        }
        if copied == 0 {
            return Cow::Borrowed(bytes);
        }
        masked.extend_from_slice(&bytes[copied..]);
        Cow::Owned(masked)
    }

    /// Masks enough of a long text for its first `bytes` to be shown.
    pub fn start_of<'a>(&self, text: &'a str, bytes: usize) -> Cow<'a, str> {
        let longest = self.0.iter().map(String::len).max().unwrap_or(0) * escapes::MAX_LENGTH;
        self.text(&text[..text.floor_char_boundary(bytes + longest + 4)])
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

/// What the start of `text` may stand for. A backslash, for one, may be itself or begin an escape.
fn readings(text: &[u8]) -> impl Iterator<Item = Unit> {
    let deepest = if text.first().copied().is_some_and(escapes::starts_escape) { MAX_DEPTH } else { 0 };
    (0..=deepest).filter_map(|depth| escapes::read(text, depth))
}

/// The length of the longest start of `text` that can be read as `secret`.
fn longest_match(text: &[u8], secret: &[u8]) -> Option<usize> {
    // Most attempts end here, before any escape and without allocating.
    let same = text.iter().zip(secret).take_while(|(a, b)| a == b && !escapes::starts_escape(**a)).count();
    if same == secret.len() {
        return Some(same);
    }
    if !readings(&text[same..]).any(|unit| secret[same..].starts_with(unit.bytes())) {
        return None;
    }
    // Each state is how much of the secret has been found, and in how much of the text.
    let (mut states, mut longest) = (BTreeSet::from([(same, same)]), None);
    while let Some((found, length)) = states.pop_first() {
        if found == secret.len() {
            longest = Some(length);
        }
        let fitting = readings(&text[length..]).filter(|unit| secret[found..].starts_with(unit.bytes()));
        states.extend(fitting.map(|unit| (found + unit.bytes().len(), length + unit.length)));
    }
    longest
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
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
        Mask::new(["s3.ret".to_owned()]).output(&mut output);
        assert_eq!(output, output_with("a [redacted] b s3xret"));
    }

    #[test]
    fn the_longest_reading_is_masked_and_so_are_secrets_that_overlap() {
        assert_eq!(Mask::new(["key%".to_owned()]).text("key%25!"), "[redacted]!");
        assert_eq!(
            Mask::new(["abcd", "cdef"].map(str::to_owned)).text("(abcdef) abcd"),
            "([redacted]) [redacted]"
        );
    }

    #[test]
    fn a_secret_is_masked_in_any_mix_of_escapes() {
        let mut random = rand::rngs::StdRng::seed_from_u64(18);
        let alphabet: Vec<_> = "ab2B+/=%&\\\"< é😀".chars().collect();
        for _ in 0..3000 {
            let secret: String = (0..12).map(|_| alphabet[random.random_range(0..alphabet.len())]).collect();
            let escape = |c: char| match random.random_range(0..7) {
                0 => c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04X}")).collect(),
                1 => c.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect(),
                2 => format!("&#{};", u32::from(c)),
                3 if "/\\\"".contains(c) => format!("\\{c}"),
                3 if c == ' ' => "+".to_owned(),
                _ => c.to_string(),
            };
            let text = format!("({})", secret.chars().map(escape).collect::<String>());
            assert_eq!(Mask::new([secret.clone()]).text(&text), "([redacted])", "{secret} as {text}");
        }
    }

    #[test]
    fn a_text_that_differs_in_one_character_is_left_alone() {
        let text = r"a\u002Cb a%2Bc a\u002";
        assert_eq!(Mask::new(["a+b".to_owned()]).text(text), text);
    }
}
