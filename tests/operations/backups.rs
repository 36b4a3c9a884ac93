//! `toolcrib backup`, `restore` and `migrate`.

use std::fs;

use toolcrib::json;

use super::{Replica, count_in, increment, toolcrib};
use crate::mcp::client::call;
use crate::support::assert_has;
use crate::support::scratch::Scratch;
use crate::support::stores::{new_database, on_both_stores};

on_both_stores!(
    a_backup_under_load_is_of_one_moment_and_a_restore_reaches_a_running_server,
    a_restore_from_anything_but_a_whole_backup_changes_nothing,
);

fn prepared(scratch: Scratch) -> Scratch {
    scratch.write("c.toml", "journal = true");
    scratch.and(&["misbehaving"])
}

fn increment_once(scratch: &Scratch) -> toolcrib::Value {
    toolcrib(scratch, r#"call increment {"scope":"plugin"}"#).exits(0).json()["count"].take()
}

async fn a_backup_under_load_is_of_one_moment_and_a_restore_reaches_a_running_server(scratch: Scratch) {
    let scratch = prepared(scratch);
    let server = Replica::start(&scratch).await;
    let client = server.client.with("toolcrib-session", "s".repeat(32));
    let both = || call(1, "increment_slowly", json!({"scopes": ["session", "plugin"], "millis": 0}));
    client.ask(both()).await;
    let (busy, stop) = (client.clone(), tokio_util::sync::CancellationToken::new());
    let stopped = stop.clone();
    let load = tokio::spawn(async move {
        while !stopped.is_cancelled() {
            assert_eq!(busy.ask(both()).await["result"]["isError"], false);
        }
    });
    for name in ["a", "b", "c"] {
        assert_has(
            &toolcrib(&scratch, &format!("backup backups/{name}")).exits(0).stdout,
            &["copied 2 keys"],
        );
    }
    stop.cancel();
    load.await.unwrap();
    assert_eq!(fs::read_dir(scratch.path("backups")).unwrap().count(), 3);
    assert_eq!(fs::read_dir(scratch.path("backups/a")).unwrap().count(), 2);
    assert_has(&toolcrib(&scratch, "backup backups/a").exits(1).stderr, &["name a new directory"]);

    let mut later = count_in(&increment(&client, "plugin").await);
    assert_has(
        &toolcrib(&scratch, "restore backups/a").exits(1).stderr,
        &["nothing was changed", "--replace"],
    );
    for name in ["c", "b", "a"] {
        toolcrib(&scratch, &format!("restore backups/{name} --replace")).exits(0);
        let counts = client.ask(both()).await["result"]["structuredContent"]["counts"].take();
        assert!(counts[0] == counts[1] && counts[0].as_u64().unwrap() <= later, "{counts} after {later}");
        later = counts[0].as_u64().unwrap();
    }
}

async fn a_restore_from_anything_but_a_whole_backup_changes_nothing(scratch: Scratch) {
    let scratch = prepared(scratch);
    increment_once(&scratch);
    toolcrib(&scratch, "backup good").exits(0);
    let good = fs::read(scratch.path("good/state.db")).unwrap();
    scratch.write("cut/state.db", &good[..good.len() / 2]);
    scratch.write("empty/state.db", "");
    let journal = fs::read(scratch.path("good/journal.db")).unwrap();
    scratch.write("swapped/state.db", &journal);
    scratch.write("partial/journal.db", &journal);
    for (dir, cause) in [
        ("absent", "not a directory with"),
        ("good/state.db", "not a directory with"),
        ("partial", "not a directory with a state.db"),
        ("cut", "cut/state.db: database disk image is malformed"),
        ("empty", "state.db is empty"),
        ("swapped", "another program's"),
    ] {
        assert_has(&toolcrib(&scratch, &format!("restore {dir} --replace")).exits(1).stderr, &[dir, cause]);
    }
    assert_eq!(increment_once(&scratch), 2);

    fs::remove_file(scratch.path("good/journal.db")).unwrap();
    toolcrib(&scratch, "restore good --replace").exits(0);
    assert_eq!(toolcrib(&scratch, "calls --json").json().as_array().unwrap().len(), 2);
}

#[test]
fn a_task_that_would_seem_to_succeed_in_the_wrong_directory_is_refused() {
    let scratch = prepared(Scratch::new());
    for words in ["backup b", "state export", "state erase --user ada"] {
        assert_has(&toolcrib(&scratch, words).exits(2).stderr, &["no state.db", "--data-dir"]);
    }
    assert!(!scratch.path("b").exists() && !scratch.path("data").exists());
}

#[tokio::test]
async fn no_stale_log_is_replayed_over_a_restore_even_of_a_damaged_file() {
    let scratch = prepared(Scratch::new());
    increment_once(&scratch);
    toolcrib(&scratch, "backup good").exits(0);
    for is_damaged in [false, true] {
        let mut server = Replica::start(&scratch).await;
        increment(&server.client, "plugin").await;
        server.child.kill().await.unwrap();
        assert!(fs::metadata(scratch.path("data/state.db-wal")).unwrap().len() > 0);
        if is_damaged {
            scratch.write("data/state.db", [0xff; 50_000]);
            assert_has(&toolcrib(&scratch, "state list").exits(1).stderr, &["toolcrib restore --replace"]);
        }
        let restored = toolcrib(&scratch, "restore good --replace").exits(0);
        assert_eq!(restored.stderr.contains("is kept as"), is_damaged);
        assert_eq!(increment_once(&scratch), 2);
    }
}

#[tokio::test]
async fn migrate_copies_state_and_the_journal_to_postgres_once() {
    let mut scratch = prepared(Scratch::new());
    assert_has(&toolcrib(&scratch, "migrate").exits(2).stderr, &["--database"]);
    let url = new_database().await;
    assert_has(&toolcrib(&scratch, &format!("migrate --database {url}")).exits(2).stderr, &["no state.db"]);
    increment_once(&scratch);
    toolcrib(&scratch, r#"call store {"count":450,"bytes":20000} --user Ada --session s"#).exits(0);
    let contents = |scratch: &Scratch| {
        ["state list --json", "calls --json"].map(|words| toolcrib(scratch, words).json())
    };
    let before = contents(&scratch);

    scratch.postgres = Some(url);
    assert_has(&toolcrib(&scratch, "migrate").exits(0).stdout, &["451 keys and 2 calls"]);
    assert_eq!(contents(&scratch), before);
    assert_eq!(increment_once(&scratch), 2);
    assert_has(&toolcrib(&scratch, "migrate").exits(1).stderr, &["already"]);
    assert_eq!(increment_once(&scratch), 3);
}
