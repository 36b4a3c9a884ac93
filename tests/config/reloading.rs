//! Applying changes to the configuration file while the host is running.

use tokio::sync::mpsc;
use toolcrib::storage::Journal;
use toolcrib::{Config, ErrorKind, FolderEvent, Registry, json};

use crate::support::scratch::Scratch;
use crate::support::tiny::answering;
use crate::support::web::Web;
use crate::support::{Loaded, assert_has, shared_cache, soon};

/// Writes `toml` to `c.toml`, and returns a configuration that reads that file.
fn config(scratch: &Scratch, toml: &str) -> Config {
    Config::new().file(scratch.write("c.toml", toml)).cache_dir(shared_cache()).data_dir(scratch.path("data"))
}

#[tokio::test]
async fn revoking_a_grant_affects_the_next_call_and_an_invalid_edit_changes_nothing() {
    let scratch = Scratch::with(&["misbehaving"]);
    let tools = Loaded(Registry::new());
    let (sender, mut problems) = mpsc::unbounded_channel();
    scratch.write("notes/a", "found");
    let config =
        config(&scratch, "dir = 'plugins'\n[plugins.misbehaving]\ndirs = [{ host = 'notes', guest = '/n' }]")
            .on_event(move |event| {
                if let FolderEvent::Problem { problem, .. } = event {
                    sender.send(problem.to_string()).unwrap();
                }
            });
    let applied = config.watch(&tools.0).await.unwrap();
    let (mut changes, read) = (tools.0.subscribe(), json!({"path": "/n/a"}));
    tools.call("increment", json!({"scope": "plugin"})).await.unwrap();

    scratch.write("c.toml", "dir = 'plugins'\n[plugins.misbehaving]\ndris = []");
    assert_has(&soon(problems.recv()).await.unwrap(), &["line 3", "`dirs`", "last good configuration"]);
    assert_eq!((applied.problems().len(), tools.text("read", read.clone()).await), (1, "found".into()));

    scratch.replace("c.toml", "dir = 'plugins'");
    soon(changes.next()).await;
    tools.fails("read", read, ErrorKind::ToolError, "").await;
    assert_eq!(tools.data("increment", json!({"scope": "plugin"})).await["count"], 2);
    assert!(problems.is_empty());
}

#[tokio::test]
async fn the_folder_the_queue_and_the_journal_change_without_a_restart() {
    let (scratch, tools) = (Scratch::new(), Loaded(Registry::new()));
    for dir in ["a", "b"] {
        scratch.write(&format!("{dir}/p.wasm"), answering("t", dir));
    }
    let applied = config(&scratch, "dir = 'a'").load(&tools.0).await.unwrap();
    assert_eq!(tools.text("t", json!({})).await, "a");
    scratch.write("c.toml", "dir = 'b'\njournal = true\njournal_keep = 2\n[limits]\nconcurrency = 1");
    applied.reload().await.unwrap();
    for number in 1..=3 {
        assert_eq!(tools.text("t", json!({"turn": number})).await, "b");
    }
    scratch.write("c.toml", "dir = 'b'");
    applied.reload().await.unwrap();
    tools.text("t", json!({})).await;
    let entries = Journal::read(scratch.path("data/journal.db"), None, 10).unwrap();
    assert_eq!(entries.iter().map(|entry| &entry.arguments["turn"]).collect::<Vec<_>>(), [2, 3]);
}

#[tokio::test]
async fn a_rotated_secret_is_picked_up() {
    let (scratch, tools, web) = (Scratch::with(&["misbehaving"]), Loaded(Registry::new()), Web::ok().await);
    scratch.write("keys/token", "first-token");
    let host = web.url("");
    let toml = format!(
        "dir = 'plugins'\n[plugins.misbehaving]\nhosts = ['{host}']\nsecrets = [{{ from_file = 'keys/token', host = '{host}', query = 'key' }}]"
    );
    let _applied = config(&scratch, &toml).watch(&tools.0).await.unwrap();
    let mut changes = tools.0.subscribe();
    scratch.replace("keys/token", "second-token");
    soon(changes.next()).await;
    tools.call("fetch", json!({"url": web.url("/")})).await.unwrap();
    assert_eq!(web.take()[0].target, "/?key=second-token");
}

#[tokio::test]
async fn an_edit_with_a_nameless_server_changes_no_grant() {
    let (scratch, tools) = (Scratch::with(&["misbehaving"]), Loaded(Registry::new()));
    let applied = config(&scratch, "dir = 'plugins'").load(&tools.0).await.unwrap();
    scratch.write(
        "c.toml",
        "dir = 'plugins'\n[plugins.misbehaving]\nenv = { A = '1' }\n[mcp.' ']\ncommand = ['true']",
    );
    assert_has(applied.reload().await.unwrap_err().message(), &["empty name"]);
    assert_eq!(tools.data("environment", json!({})).await, json!({}));
}
