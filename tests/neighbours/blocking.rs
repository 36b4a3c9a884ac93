//! Nothing that a plugin, a client or another program does can block the runtime.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use rusqlite::Connection;
use tokio::io::{AsyncBufReadExt, BufReader};
use toolcrib::storage::{Journal, SqliteState};
use toolcrib::{Context, ErrorKind, Overrides, PluginSettings, Registry, json};

use super::{builder, call, kind_of, start, two_plugins};
use crate::mcp::client::{self, Piped};
use crate::mcp::harness::{Folder, basic_registry, definition, native, terminate, until};
use crate::support::scratch::Scratch;
use crate::support::{soon, with_limits};

/// Without optimisation, searching a megabyte of random letters for this takes many seconds.
const SLOW_PATTERN: &str = "a[ab]{20}c";

#[tokio::test]
async fn checking_an_output_ends_at_the_deadline() {
    let schema = json!({"properties": {"text": {"pattern": SLOW_PATTERN}}});
    let settings = with_limits(|limits| limits.timeout = Duration::from_millis(500));
    let registry = two_plugins(
        builder(),
        settings.overrides(Overrides::new().set_trait("letters", "output_schema", schema)),
    )
    .await;
    // If the check had run to its end, the output would be invalid.
    let error = call(&registry, "a", "letters", json!({"kilobytes": 1024})).await.unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Timeout, "letters: did not finish within 500ms"));
}

#[tokio::test]
async fn parsing_and_checking_arguments_leave_the_thread_free_and_end_at_the_deadline() {
    let source = two_plugins(builder(), PluginSettings::new()).await;
    let letters = call(&source, "a", "letters", json!({"kilobytes": 1024})).await.unwrap().data.unwrap();
    let (registry, mut slow) = (Registry::new(), definition("slow"));
    slow.schema["properties"] = json!({"text": {"pattern": SLOW_PATTERN}});
    registry.register(native(slow, |_, _| Ok(().into()))).unwrap();
    let (items, context) = (format!(r#"{{"items": [{}0]}}"#, "[0],".repeat(1 << 20)), Context::new("a"));
    let context = context.with_timeout(Duration::from_millis(20));
    for arguments in [letters, items.into()] {
        for (registry, name, arguments) in [
            (registry.clone(), "slow", arguments.clone()),
            (registry.with_search(), "call_tool", json!({"name": "slow", "arguments": arguments})),
        ] {
            let mut call = Box::pin(registry.call(name, arguments, &context));
            assert!(call.as_mut().now_or_never().is_none());
            assert_eq!(soon(call).await.unwrap_err().kind(), ErrorKind::Timeout);
        }
    }
}

#[tokio::test]
async fn serve_answers_and_stops_although_nobody_reads_its_standard_error() {
    let folder = Folder::with(&["misbehaving"]);
    let mut server = Piped::start(folder.toolcrib(&["serve"]).stderr(Stdio::piped()));
    for id in 0..100 {
        assert_eq!(kind_of(&server.ask(client::call(id, "log_flood", json!({"count": 64}))).await), "ok");
    }
    let mut log = BufReader::new(server.child.stderr.take().unwrap()).lines();
    while !soon(log.next_line()).await.unwrap().unwrap().contains("log lines were dropped") {}

    for id in 0..4 {
        assert_eq!(kind_of(&server.ask(client::call(id, "log_flood", json!({"count": 64}))).await), "ok");
    }
    terminate(&server.child).await;
    assert!(server.ended().await.1.success());
}

#[tokio::test]
async fn a_second_ctrl_c_ends_serve_at_once() {
    let folder = Folder::with(&["misbehaving"]);
    let mut server = Piped::start(&mut folder.toolcrib(&["serve", "--timeout", "1h"]));
    server.send(client::call(1, "long_sleep", json!({}))).await;
    server.ask(client::call(2, "environment", json!({}))).await;
    // Two signals that are sent together may arrive as one.
    let interrupt = format!("kill -s INT {}", server.child.id().unwrap());
    until(async || {
        tokio::process::Command::new("sh").args(["-c", &interrupt]).status().await.unwrap();
        server.child.try_wait().unwrap().is_some()
    })
    .await;
    assert_eq!(server.child.wait().await.unwrap().code(), Some(130));
}

fn lock_for_writing(path: std::path::PathBuf) -> Connection {
    let database = Connection::open(path).unwrap();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    database
}

#[tokio::test]
async fn another_programs_lock_on_the_state_delays_only_the_calls_that_write() {
    let scratch = Scratch::new();
    let settings = PluginSettings::new().state(Arc::new(SqliteState::new(scratch.path("db"))));
    let registry = two_plugins(builder().concurrency(1), settings).await;
    call(&registry, "a", "write_pair", json!({"n": 7})).await.unwrap();
    let lock = lock_for_writing(scratch.path("db"));
    let writers =
        ["a", "b"].map(|session| start(&registry, session, "q_increment", json!({"scope": "session"})));
    for _ in 0..10 {
        assert_eq!(call(&registry, "c", "read_pair", json!({})).await.unwrap().data.unwrap()["a"], 7);
    }
    drop(lock);
    // Had the reads waited for them, they would have failed after ten seconds.
    for writer in writers {
        writer.await.unwrap().unwrap();
    }
}

#[tokio::test]
async fn another_programs_lock_on_the_journal_delays_no_call_and_loses_no_entry() {
    const CALLS: usize = 6000;
    let (scratch, registry) = (Scratch::new(), basic_registry());
    let journal = Arc::new(Journal::open(scratch.path("data/journal.db"), CALLS).unwrap());
    registry.observe(journal.clone());
    let lock = lock_for_writing(scratch.path("data/journal.db"));
    for _ in 0..CALLS {
        call(&registry, "a", "echo", json!({})).await.unwrap();
    }
    drop(lock);
    let recorded = || {
        journal.flush();
        Journal::read(scratch.path("data/journal.db"), None, CALLS).unwrap()
    };
    assert_eq!(recorded().iter().filter(|entry| entry.status == "success").count(), CALLS);

    std::fs::remove_dir_all(scratch.path("data")).unwrap();
    call(&registry, "a", "echo", json!({})).await.unwrap();
    assert_eq!(recorded().len(), 1, "the journal was not opened again");
}
