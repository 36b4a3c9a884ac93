//! A chat agent for any OpenAI-compatible endpoint. Each line of input is a user's turn. Drop a
//! plugin into `plugins` while it runs, and the model has its tools in the next request.
//!
//!     OPENAI_BASE_URL=http://localhost:11434/v1 OPENAI_MODEL=qwen3 cargo run --example agent
//!
//! Set `OPENAI_API_KEY` too if the endpoint needs one.

use std::io::Write;
use std::path::Path;
use std::{env, io, time};

use anyhow::{Context as _, Result, bail, ensure};
use toolcrib::formats::{Format, OpenAi};
use toolcrib::{Context, Folder, Registry, Value, json, tool};

/// The maximum number of requests in one turn, so that a model which never stops calling tools cannot
/// run up a bill.
const MAX_REQUESTS: usize = 16;

/// Tells the date and time in UTC.
#[tool(read_only)]
fn now() -> String {
    humantime::format_rfc3339_seconds(time::SystemTime::now()).to_string()
}

/// A model behind an OpenAI-compatible endpoint.
pub struct Model {
    pub client: reqwest::Client,
    pub base_url: String,
    pub name: String,
    pub key: String,
}

impl Model {
    async fn complete(&self, registry: &Registry, messages: &[Value]) -> Result<Value> {
        // Built again for each request, since the folder may have changed.
        let declarations = OpenAi::default().tools(registry);
        for problem in declarations.left_out.iter().chain(&declarations.too_many) {
            eprintln!("{problem:#}");
        }
        let system = json!({"role": "system", "content": format!("Be brief.\n{}", registry.prompt())});
        let body = json!({"model": self.name, "messages": ([&[system], messages].concat()), "tools": declarations.tools});
        let url = format!("{}/chat/completions", self.base_url.trim_end_matches('/'));
        let response = self.client.post(url).bearer_auth(&self.key).json(&body).send().await?;
        ensure!(
            response.status().is_success(),
            "the endpoint returned {}: {}",
            response.status(),
            response.text().await?
        );
        Ok(response.json().await?)
    }
}

/// Answers each prompt, using `now` and the plugins in `dir` as tools.
///
/// # Errors
/// If the folder cannot be watched, a request or I/O fails, or the model never stops calling tools.
pub async fn chat(
    model: &Model,
    registry: &Registry,
    dir: &Path,
    prompts: impl Iterator<Item = io::Result<String>>,
    mut answers: impl Write,
) -> Result<()> {
    registry.register(now)?;
    let _watch = Folder::new(dir).watch(registry).await?;
    let mut messages = Vec::new();
    'turns: for (turn, prompt) in (1..).zip(prompts) {
        messages.push(json!({"role": "user", "content": prompt?}));
        let context = Context::new("example").with_turn(turn);
        for _ in 0..MAX_REQUESTS {
            let reply = model.complete(registry, &messages).await?;
            let results: Vec<Value> =
                serde_json::from_value(OpenAi::default().dispatch(registry, &reply, &context).await?)?;
            let message = &reply["choices"][0]["message"];
            messages.push(message.clone());
            if results.is_empty() {
                writeln!(answers, "{}", message["content"].as_str().unwrap_or_default())?;
                continue 'turns;
            }
            messages.extend(results);
        }
        bail!("the model was still calling tools after {MAX_REQUESTS} requests");
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds with no extra tools")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let setting = |name: &str| env::var(name).with_context(|| format!("set {name}"));
    let (base_url, name) = (setting("OPENAI_BASE_URL")?, setting("OPENAI_MODEL")?);
    let model = Model {
        client: reqwest::Client::new(),
        base_url,
        name,
        key: setting("OPENAI_API_KEY").unwrap_or_default(),
    };
    chat(&model, &Registry::new(), Path::new("plugins"), io::stdin().lines(), io::stdout()).await
}
