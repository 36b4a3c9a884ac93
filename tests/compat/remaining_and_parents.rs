//! `remaining.wat` uses the WIT's `remaining` interface. `postgres-2.sql` is format 2 of PostgreSQL's schema, with the
//! state in `export-1.jsonl` and a call that made another.

use std::time::Duration;

use toolcrib::json;

use crate::support::postgres::connect;
use crate::support::scratch::Scratch;
use crate::support::{Loaded, sandbox, with_limits};

#[tokio::test]
async fn a_compiled_plugin_asks_what_it_has_left() {
    let settings =
        with_limits(|limits| (limits.timeout, limits.fuel) = (Duration::from_secs(600), 1_000_000));
    let bytes = wat::parse_str(include_str!("remaining.wat")).unwrap();
    assert_eq!(Loaded::bytes(&sandbox(), "left", bytes, settings).await.text("left", json!({})).await, "ok");
}

#[tokio::test]
async fn a_postgres_database_of_format_2_opens_whole() {
    let scratch = Scratch::on_postgres().await;
    let database = connect(scratch.postgres.as_ref().unwrap()).await;
    database.batch_execute(include_str!("postgres-2.sql")).await.unwrap();

    let export = scratch.run(&["state", "export"]).exits(0).stdout;
    let mut lines = Vec::from_iter(export.lines());
    lines.sort_unstable();
    assert_eq!(lines, Vec::from_iter(include_str!("export-1.jsonl").lines()));

    let calls = scratch.run(&["calls", "--json"]).exits(0).json();
    let (outer, inner) = (&calls[0], &calls[1]);
    assert_eq!(
        (&outer["tool"], &outer["user"], &inner["parent"]),
        (&json!("steps"), &json!("ada"), &outer["id"])
    );
    assert!(outer["parent"].is_null() && outer["sha256"].is_string(), "{outer}");
}
