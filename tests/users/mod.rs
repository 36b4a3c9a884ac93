//! One host for many users: who is calling, what each may do, and approval.

mod approval;
mod asking_clients;
mod command;
mod isolation;
pub mod issuer;
mod limits;
mod login;
mod own;
mod roles;

use tokio::net::TcpListener;
use toolcrib::mcp::{HttpOptions, Server};
use toolcrib::{Applied, Config, Context, Error, ErrorKind, Output, Problem, Registry, Value, json};

use crate::mcp::harness::Running;
use crate::support::scratch::Scratch;
use crate::support::{assert_has, shared_cache};

/// Gives every user every tool.
const OPEN: &str = "[roles.all]\neveryone = true\ntools = ['*']\n";

/// A registry that follows `c.toml`, whenever the test says so.
pub struct Host {
    pub scratch: Scratch,
    pub registry: Registry,
    pub applied: Applied,
}

fn config(scratch: &Scratch) -> Config {
    let config = Config::new().file(scratch.path("c.toml")).dir(scratch.path("plugins"));
    config.cache_dir(shared_cache()).data_dir(scratch.path("data"))
}

impl Host {
    pub async fn new(plugins: &[&str], toml: &str) -> Host {
        Host::within(Scratch::with(plugins), toml).await.unwrap()
    }

    async fn within(scratch: Scratch, toml: &str) -> Result<Host, Problem> {
        scratch.write("c.toml", toml);
        let registry = Registry::new();
        Ok(Host { applied: config(&scratch).load(&registry).await?, scratch, registry })
    }

    async fn edit(&self, toml: &str) -> Result<(), Problem> {
        self.scratch.write("c.toml", toml);
        self.applied.reload().await
    }

    /// Calls a tool in the session `chat`, which every user has.
    async fn call(
        &self,
        user: impl Into<toolcrib::User>,
        tool: &str,
        arguments: Value,
    ) -> Result<Output, Error> {
        self.registry.call(tool, arguments, &Context::new("chat").with_user(user)).await
    }

    async fn remember(&self, user: &str, title: &str) {
        self.call(user, "remember", json!({"title": title, "text": "Text."})).await.unwrap();
    }

    async fn note_count(&self, user: &str) -> Value {
        self.call(user, "recall", json!({})).await.unwrap().data.unwrap()["count"].take()
    }

    async fn serve(&self) -> Running {
        self.serve_tools(self.registry.clone()).await
    }

    async fn serve_tools(&self, registry: Registry) -> Running {
        Running::with(Server::new(registry), HttpOptions::default().configuration(&self.applied)).await
    }

    /// Another server, which has nothing in common with this one but its files.
    async fn replica(&self) -> (Running, Applied) {
        let (registry, listener) = (Registry::new(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let applied = config(&self.scratch).load(&registry).await.unwrap();
        (
            Running::on(listener, Server::new(registry), HttpOptions::default().configuration(&applied)),
            applied,
        )
    }
}

#[track_caller]
fn assert_refused(outcome: Result<Output, Error>, words: &[&str]) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotAllowed, "{error}");
    assert_has(error.message(), words);
}

fn text_of(response: &Value) -> &str {
    response["result"]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {response}"))
}
