//! PostgreSQL's schema, exports and back-ups as first released, and the API for them.

use std::time::Duration;

use toolcrib::mcp::HttpOptions;
use toolcrib::storage::{CallFilter, Counts, Database, Existing, Selection, StoredState};
use toolcrib::{Config, Context, PluginSettings, Traces, json};

use crate::support::postgres::connect;
use crate::support::repository;
use crate::support::scratch::Scratch;

const EXPORT: &str = include_str!("export-1.jsonl");

async fn export_of(database: &Database, scratch: &Scratch) -> Vec<String> {
    let file = std::fs::File::create(scratch.path("export")).unwrap();
    database.export(&Selection::default(), file).await.unwrap();
    let mut lines = Vec::from_iter(scratch.read("export").lines().map(String::from));
    lines.sort();
    lines
}

#[tokio::test]
async fn a_postgres_database_of_format_1_opens_whole() {
    let scratch = Scratch::on_postgres().await;
    connect(scratch.postgres.as_ref().unwrap())
        .await
        .batch_execute(include_str!("postgres-1.sql"))
        .await
        .unwrap();
    let database = scratch.database();
    assert_eq!(export_of(&database, &scratch).await, Vec::from_iter(EXPORT.lines()));
    let mut filter = CallFilter::default();
    (filter.selection.user, filter.tool, filter.outcome) =
        (Some("Ada".into()), Some("put".into()), Some("success".into()));
    (filter.since, filter.until) = (Some(std::time::UNIX_EPOCH), None);
    assert_eq!(database.calls(&filter, 10).await.unwrap()[0].arguments["value"], "milk");
    let mut transaction = database.state().begin("notes/user:%41da").await.unwrap();
    assert_eq!(transaction.size().await.unwrap(), 151);
    transaction.commit(vec![toolcrib::StateWrite::new(None, "k", None)]).await.unwrap();
}

#[tokio::test]
async fn an_export_and_a_backup_of_format_1_open_whole() {
    let scratch = Scratch::new();
    let database: Database = Config::new().data_dir(scratch.path("data")).open_database().unwrap();
    database.import(&Selection::default(), EXPORT.as_bytes(), Existing::Refuse).await.unwrap();
    assert_eq!(export_of(&database, &scratch).await, Vec::from_iter(EXPORT.lines()));
    let Counts { keys, calls, .. } =
        database.restore(repository().join("tests/compat/backup-1"), Existing::Replace).await.unwrap();
    assert_eq!(
        (keys, calls, export_of(&database, &scratch).await),
        (5, 1, EXPORT.lines().map(String::from).collect())
    );

    let listed = scratch
        .run(&["state", "list", "--plugin", "notes", "--user", "Ada", "--session", "chat", "--json"])
        .json();
    for (key, value) in json!({"plugin": "notes", "user": "Ada", "session": "chat", "keys": 1, "bytes": 67})
        .as_object()
        .unwrap()
    {
        assert_eq!(listed[0][key], *value);
    }
    let mut selection = Selection::default();
    (selection.plugin, selection.user, selection.session) = (Some("board".into()), None, None);
    let StoredState { plugin, user, session, keys, bytes, .. } =
        database.list(&selection).await.unwrap().remove(0);
    assert_eq!((&*plugin, user, session, keys, bytes), ("board", None, None, 1, 67));
    database.back_up(scratch.path("backup")).await.unwrap();
    assert_eq!(database.erase(&selection).await.unwrap().keys, 3);
    database.copy_from(&Database::sqlite(scratch.path("backup")), Existing::Replace).await.unwrap();
    database.check().await.unwrap();
    database.journal(10).unwrap().flush();
}

#[test]
fn the_settings_for_a_fleet_are_accepted() {
    let digest = "0".repeat(64);
    let settings = json!({"database": "postgres://u@db/tools?sslmode=verify-full&pool_size=4", "database_password": "p", "plugins": {"p": {"sha256": [digest]}}});
    assert!(Config::new().settings(settings).open_database().unwrap().is_server());
    assert_eq!(
        Config::new().database("postgres://u@db/a").open_database().unwrap(),
        Database::postgres("postgres://u@db/a", None).unwrap()
    );
    let _ = PluginSettings::new().sha256_any_of([&digest]).unwrap();
    let _ =
        (HttpOptions::default().shutdown_delay(Duration::ZERO), Context::default().with_trace_parent("", ""));
    let _: fn() -> Result<Option<Traces>, toolcrib::Problem> = Traces::from_env;
}
