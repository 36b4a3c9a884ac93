//! What an operator needs: a database for many replicas, tasks on stored data, and signals.

mod backups;
mod contents;
mod metrics_and_log;
mod postgres_faults;
mod postgres_setup;
mod readiness;
mod store_model;
mod traces;

use std::process::Stdio;
use std::sync::{Arc, Mutex};

use reqwest::Method;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use toolcrib::{Value, json};

use crate::mcp::client::{Http, call};
use crate::mcp::harness::until;
use crate::support::scratch::Scratch;
use crate::support::soon;

/// Two users, whose tokens are their names, repeated.
const USERS: &str = "[roles.all]\neveryone = true\ntools = ['*']\n\
    [users.ada]\ntoken = 'adaadaadaadaadaadaadaadaadaadaada'\n[users.bob]\ntoken = 'bobbobbobbobbobbobbobbobbobbobbob'\n";

/// `toolcrib serve --http`, with the folder's `c.toml`.
struct Replica {
    child: Child,
    client: Http,
    log: Arc<Mutex<Vec<String>>>,
}

impl Replica {
    async fn start(scratch: &Scratch) -> Replica {
        Replica::with(scratch, &[], &[]).await
    }

    async fn with(scratch: &Scratch, flags: &[&str], variables: &[(&str, &str)]) -> Replica {
        let mut command = Command::from(scratch.command(&["serve", "--http", "0", "--config", "c.toml"]));
        command.args(flags).envs(variables.iter().copied()).env("NO_PROXY", "*").kill_on_drop(true);
        let mut child = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut lines, log) =
            (BufReader::new(child.stderr.take().unwrap()).lines(), Arc::<Mutex<Vec<_>>>::default());
        let kept = log.clone();
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                eprintln!("{line}");
                kept.lock().unwrap().push(line);
            }
        });
        let mut replica = Replica { child, client: Http::new(""), log };
        let line = replica.logged("listening on ").await;
        replica.client = Http::new(line.split("listening on ").nth(1).unwrap().trim_end_matches(['"', '}']));
        replica
    }

    /// Waits for the first line of the log that contains `text`.
    async fn logged(&self, text: &str) -> String {
        let find = || self.log.lock().unwrap().iter().find(|line| line.contains(text)).cloned();
        until(async || find().is_some()).await;
        find().unwrap()
    }

    fn as_user(&self, user: &str) -> Http {
        self.client.with_token(&user.repeat(11))
    }

    /// The status and the text.
    async fn get(&self, path: &str) -> (u16, String) {
        let response = soon(Http::new(&self.client.url).route(Method::GET, path).send()).await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap().trim().to_owned())
    }

    async fn until_ready_says(&self, text: &str) {
        let expected = (if text == "ok" { 200 } else { 503 }, text.to_owned());
        until(async || self.get("/ready").await == expected).await;
    }
}

async fn increment(client: &Http, scope: &str) -> Value {
    client.ask(call(1, "increment", json!({"scope": scope}))).await
}

#[track_caller]
fn count_in(answer: &Value) -> u64 {
    answer["result"]["structuredContent"]["count"].as_u64().unwrap_or_else(|| panic!("{answer}"))
}

/// Runs `toolcrib` with the folder's `c.toml`. `words` are split at spaces.
fn toolcrib(scratch: &Scratch, words: &str) -> crate::support::scratch::Ran {
    scratch.run(&Vec::from_iter(["--config", "c.toml"].into_iter().chain(words.split(' '))))
}
