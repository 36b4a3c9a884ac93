//! The noisy neighbours: what each one sends, and how.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use serde_json::json;
use tokio::task::JoinSet;

use super::server::{PATTERN_PLUGINS, Server};

/// The pause before a caller sends again. It leaves the server some of this machine's time.
const PAUSE: Duration = Duration::from_millis(250);

pub struct Noise {
    pub name: &'static str,
    /// Each tool with its arguments, and the number of callers that keep sending it.
    calls: Vec<(String, String)>,
    callers: usize,
    reads_answers: bool,
    /// A database that another program keeps locked.
    locked: Option<&'static str>,
    /// What its answers may be: `ok`, a kind of error, or an HTTP status. Any may also be `busy` or 503.
    pub expected: &'static [&'static str],
}

pub fn all() -> Vec<Noise> {
    let noise = |name, callers, tool: &str, arguments: &str, expected| Noise {
        name,
        calls: vec![(tool.to_owned(), arguments.to_owned())],
        callers,
        reads_answers: true,
        locked: None,
        expected,
    };
    let dense = |bytes: usize| format!(r#"{{"items":[{}0]}}"#, "[0],".repeat(bytes / 4));
    let message = json!({"message": "x".repeat(4 << 20)}).to_string();
    let patterns =
        (0..PATTERN_PLUGINS).map(|n| (format!("patterns{n}_letters"), r#"{"kilobytes":1}"#.into()));
    let files = r#"{"path":"/empty","count":60,"millis":500}"#;
    let locking = r#"{"scopes":["plugin"],"millis":500}"#;
    vec![
        noise("1,200 calls that sleep", 1200, "long_sleep", "{}", &["timeout"]),
        noise("200 calls that wait for a lock", 200, "increment_slowly", locking, &["ok", "timeout"]),
        noise(
            "outputs that are slow to check",
            8,
            "slow_letters",
            r#"{"kilobytes":1024}"#,
            &["timeout", "invalid-output"],
        ),
        noise("dense requests of 15 MiB", 4, "count_slowly", &dense(15 << 20), &["413"]),
        noise("124 dense requests of 1 MiB", 124, "count_slowly", &dense(1 << 20), &["ok", "timeout"]),
        Noise {
            reads_answers: false,
            ..noise("300 answers of 8 MiB, unread", 300, "huge_output", r#"{"megabytes":8}"#, &["200"])
        },
        noise(
            "64 guests that hold 100 MiB",
            64,
            "hold_memory",
            r#"{"megabytes":100,"millis":200}"#,
            &["ok", "timeout"],
        ),
        Noise {
            calls: patterns.collect(),
            ..noise("16 tools with large patterns", 1, "", "", &["ok", "timeout"])
        },
        noise("a hung mounted server", 32, "hung_fail", &message, &["timeout", "unavailable"]),
        noise("40 calls that hold 60 files", 40, "hold_files", files, &["ok", "timeout"]),
        noise("a log that nobody reads", 8, "log_flood", r#"{"count":1000}"#, &["ok"]),
        Noise {
            locked: Some("data/journal.db"),
            ..noise("another program's lock on the journal", 32, "environment", "{}", &["ok"])
        },
        Noise {
            locked: Some("data/state.db"),
            ..noise(
                "another program's lock on the state",
                32,
                "increment",
                r#"{"scope":"session"}"#,
                &["timeout", "unavailable"],
            )
        },
    ]
}

/// A neighbour at work, until it is dropped.
pub struct Running {
    _callers: JoinSet<()>,
    _lock: Option<rusqlite::Connection>,
    outcomes: Arc<Mutex<BTreeSet<String>>>,
}

impl Running {
    /// The kinds of answer that it has had.
    pub fn outcomes(&self) -> BTreeSet<String> {
        self.outcomes.lock().map(|outcomes| outcomes.clone()).unwrap_or_default()
    }
}

impl Noise {
    /// Whether anyone can write to state meanwhile.
    pub fn allows_writes(&self) -> bool {
        self.locked != Some("data/state.db")
    }

    pub fn start(&self, server: &Server) -> Result<Running> {
        let lock = self.locked.map(|name| rusqlite::Connection::open(server.path(name))).transpose()?;
        lock.iter().try_for_each(|database| database.execute_batch("BEGIN IMMEDIATE"))?;
        let (client, mut callers) = (server.client("noisy")?, JoinSet::new());
        let outcomes = Arc::new(Mutex::new(BTreeSet::new()));
        for (tool, arguments) in &self.calls {
            let request = client.prepare(tool, arguments);
            for request in (0..self.callers).filter_map(|_| request.try_clone()) {
                callers.spawn(keep_calling(request, self.reads_answers, outcomes.clone()));
            }
        }
        Ok(Running { _callers: callers, _lock: lock, outcomes })
    }
}

async fn keep_calling(
    request: reqwest::RequestBuilder,
    reads_answers: bool,
    outcomes: Arc<Mutex<BTreeSet<String>>>,
) {
    let record = |outcome: &str| drop(outcomes.lock().map(|mut seen| seen.insert(outcome.to_owned())));
    while let Some(request) = request.try_clone() {
        // The server may close a connection whose request it has refused, before all of it is sent.
        if let Ok(response) = request.send().await {
            if !response.status().is_success() {
                record(response.status().as_str());
            } else if !reads_answers {
                record(response.status().as_str());
                std::future::pending::<()>().await;
            } else if let Ok(text) = response.text().await {
                let kind = text.split_once(r#""kind":""#).and_then(|(_, rest)| rest.split('"').next());
                record(kind.unwrap_or(if text.contains(r#""isError":false"#) { "ok" } else { &text }));
            }
        }
        tokio::time::sleep(PAUSE).await;
    }
}
