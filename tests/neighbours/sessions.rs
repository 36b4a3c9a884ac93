//! A session's state has a quota, and is freed when the session ends or expires.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Method;
use toolcrib::storage::SqliteState;
use toolcrib::{StateStore, Value, json};

use super::{Served, builder, call, kind_of, two_plugins};
use crate::mcp::client::{self, EARLIER, Http, Piped, status, with_meta};
use crate::mcp::harness::{Folder, until};
use crate::support::postgres::connect;
use crate::support::scratch::Scratch;
use crate::support::stores::on_both_stores;
use crate::support::{assert_has, with_limits};

on_both_stores!(
    a_session_has_its_own_quota,
    reading_keeps_a_session_from_expiring,
    an_expired_session_is_empty_and_frees_its_part_of_the_quota,
);

/// How much of its quota the misbehaving guest uses in this folder.
async fn stored(folder: &Folder) -> u64 {
    let store = SqliteState::new(folder.path("data/state.db"));
    store.begin("misbehaving").await.unwrap().size().await.unwrap()
}

fn store_in(session: Option<&str>) -> Value {
    with_meta(client::call(1, "store", json!({"bytes": 1000})), json!({"toolcrib/session": session}))
}

#[tokio::test]
async fn the_end_of_stdio_frees_its_own_session_and_no_named_one() {
    let folder = Folder::with(&["misbehaving"]);
    let mut server = Piped::start(&mut folder.toolcrib(&["serve"]));
    assert_eq!(kind_of(&server.ask(store_in(Some("kept"))).await), "ok");
    let named = stored(&folder).await;
    assert_eq!(kind_of(&server.ask(store_in(None)).await), "ok");
    assert!(stored(&folder).await > 2 * named);
    server.input = None;
    assert!(server.ended().await.1.success());
    assert_eq!(stored(&folder).await, named);
}

#[tokio::test]
async fn deleting_an_http_session_frees_it_and_the_sessions_within_it() {
    let server = Served::with("").await;
    let url = &server.client.url;
    let (ending, staying) = (Http::session(url, EARLIER).await, Http::session(url, EARLIER).await);
    let mut sizes = Vec::new();
    for client in [&staying, &ending] {
        for session in [None, Some("inner")] {
            assert_eq!(kind_of(&client.ask(store_in(session)).await), "ok");
        }
        sizes.push(stored(&server.folder).await);
    }
    assert_eq!(status(ending.route(Method::DELETE, "/mcp")).await, 200);
    assert_eq!([stored(&server.folder).await, 2 * sizes[0]], sizes[..]);
    drop(server.child);
}

async fn a_session_has_its_own_quota(scratch: Scratch) {
    let settings = with_limits(|limits| limits.session_state = Some(1000));
    let registry = two_plugins(builder(), settings.state(scratch.database().state())).await;
    for session in ["a", "a", "b"] {
        call(&registry, session, "store", json!({"bytes": 600})).await.unwrap();
    }
    let error = call(&registry, "a", "store", json!({"bytes": 600, "key_bytes": 2})).await.unwrap_err();
    assert_has(error.message(), &["the session's state would exceed its limit of 1000 bytes"]);
    call(&registry, "a", "write_keys", json!({"count": 100})).await.unwrap();
}

async fn an_expired_session_is_empty_and_frees_its_part_of_the_quota(scratch: Scratch) {
    let store = scratch.database().state();
    let with_expiry = async |expiry| {
        let settings = with_limits(|limits| (limits.state, limits.session_expiry) = (1000, expiry));
        two_plugins(builder(), settings.state(store.clone())).await
    };
    let (never, late) = (with_expiry(None).await, with_expiry(Some(Duration::from_secs(3600))).await);
    call(&never, "old", "store", json!({"bytes": 600})).await.unwrap();
    call(&never, "old", "increment", json!({"scope": "plugin"})).await.unwrap();
    call(&late, "new", "store", json!({"bytes": 600})).await.unwrap_err();

    let early = with_expiry(Some(Duration::from_millis(200))).await;
    until(async || call(&early, "new", "store", json!({"bytes": 600})).await.is_ok()).await;
    let mut left = store.begin("p").await.unwrap();
    assert_eq!(left.keys(Some("old"), "").await.unwrap(), [""; 0]);
    assert_eq!(left.keys(None, "").await.unwrap(), ["count"]);
}

async fn reading_keeps_a_session_from_expiring(scratch: Scratch) {
    let store = scratch.database().state();
    let write = toolcrib::StateWrite::new(Some("a"), "k", Some(vec![1]));
    store.begin("p").await.unwrap().commit(vec![write]).await.unwrap();
    // Returns the session's new time of use.
    let age_by = async |minutes: i64| -> i64 {
        let change =
            format!("scopes SET used_millis = used_millis - {} RETURNING used_millis", minutes * 60_000);
        match &scratch.postgres {
            Some(url) => connect(url)
                .await
                .query_typed_one(&format!("UPDATE toolcrib.{change}"), &[])
                .await
                .unwrap()
                .get(0),
            None => {
                let database = rusqlite::Connection::open(scratch.path("data/state.db")).unwrap();
                database.query_row(&format!("UPDATE {change}"), [], |row| row.get(0)).unwrap()
            }
        }
    };
    let mut access = toolcrib::StateAccess::new("p", Some("a"));
    access.session_expiry = Some(Duration::from_secs(3600));
    let read = async || store.begin_call(&access).await.unwrap().get(Some("a"), "k").await.unwrap();
    for _ in 0..3 {
        let before = age_by(50).await;
        assert_eq!(read().await, Some(vec![1]));
        until(async || age_by(0).await > before).await;
    }
    age_by(65).await;
    assert_eq!(read().await, None);
}

#[tokio::test]
async fn the_quota_bounds_the_file_whatever_the_names_and_keys() {
    const QUOTA: usize = 256 << 10;
    // Many keys in each session, one key in each, and the keys and values that fit SQLite's pages worst.
    for (count, bytes, key_bytes, factor) in
        [(200, 0, 0, 1), (1, 0, 0, 3), (10, 2000, 0, 3), (10, 0, 1024, 6)]
    {
        let scratch = Scratch::new();
        let settings = with_limits(|limits| limits.state = QUOTA);
        let registry =
            two_plugins(builder(), settings.state(Arc::new(SqliteState::new(scratch.path("db"))))).await;
        let arguments = json!({"count": count, "bytes": bytes, "key_bytes": key_bytes});
        let mut sessions = 0;
        while call(&registry, &format!("{sessions:256}"), "store", arguments.clone()).await.is_ok() {
            sessions += 1;
        }
        let database = rusqlite::Connection::open(scratch.path("db")).unwrap();
        let size = database.query_row(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
            [],
            |row| row.get(0),
        );
        let size: u32 = size.unwrap();
        assert!(
            sessions > 10 && size as usize <= factor * QUOTA,
            "{size} bytes for {sessions} times {arguments}"
        );
    }
}
