//! The workload that is measured: parse a JSON object, and count the words of its `text`.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use toolcrib::{Context, Registry};

const SENTENCE: &str = "the quick brown fox jumps over the lazy dog";

pub struct Work {
    /// JSON text, as a model would send it.
    pub arguments: String,
    pub words: usize,
}

impl Work {
    /// One sentence: 54 bytes of arguments.
    pub fn small() -> Work {
        Work::from_text(SENTENCE)
    }

    /// Lines of that sentence, in a little over `bytes` of arguments.
    pub fn sized(bytes: usize) -> Work {
        Work::from_text(&format!("{SENTENCE}\n").repeat(bytes.div_ceil(SENTENCE.len() + 2)))
    }

    fn from_text(text: &str) -> Work {
        Work { arguments: json!({"text": text}).to_string(), words: text.split_whitespace().count() }
    }

    /// Calls `tool`, and checks its answer.
    pub async fn call(&self, registry: &Registry, tool: &str, context: &Context) -> Result<()> {
        self.check(&registry.call(tool, self.arguments.as_str(), context).await?.data.unwrap_or_default())
    }

    pub fn check(&self, answer: &Value) -> Result<()> {
        ensure!(answer["words"] == self.words, "{answer} is not a count of {} words", self.words);
        Ok(())
    }

    /// Calls a [`version`](super::guests::version) of the guest, checks the count, and returns
    /// the number of the version that ran.
    pub async fn call_version(&self, registry: &Registry, tool: &str, context: &Context) -> Result<usize> {
        let answer = registry.call(tool, self.arguments.as_str(), context).await?.data.unwrap_or_default();
        match answer.as_object().and_then(|fields| fields.iter().next()) {
            Some((key, count)) if *count == self.words => Ok(key.parse()?),
            _ => anyhow::bail!("{answer} is not a count of {} words", self.words),
        }
    }
}
