//! The Rust plugins in `plugins/`, used as their README says.

use std::sync::Arc;

use toolcrib::storage::SqliteState;
use toolcrib::{Dir, ErrorKind, Grants, PluginSettings, json};

use crate::support::scratch::Scratch;
use crate::support::web::{Web, reply};
use crate::support::{Loaded, assert_has, with_grants};

#[tokio::test]
async fn the_text_json_and_calculator_plugins_need_no_grants() {
    assert_eq!(
        Loaded::guest("text", PluginSettings::new()).await.data("word_count", json!({"text": "a b"})).await["words"],
        2
    );
    assert!(Loaded::guest("json", PluginSettings::new()).await.0.len() > 1);
    let calculator = Loaded::guest("calculator", PluginSettings::new()).await;
    assert_eq!(calculator.text("calculate", json!({"expression": "2 * (3 + 4)"})).await, "14");
    calculator.fails("calculate", json!({"expression": "2 *"}), ErrorKind::ToolError, "").await;
}

#[tokio::test]
async fn the_files_plugin_reads_and_writes_its_granted_folder() {
    let scratch = Scratch::new();
    let files = Loaded::guest(
        "files",
        with_grants(Grants::new().dir(Dir::new(scratch.dir("notes"), "/files").unwrap().writable())),
    )
    .await;
    files.call("write_file", json!({"path": "/files/a.txt", "text": "needle"})).await.unwrap();
    assert_eq!(scratch.read("notes/a.txt"), "needle");
    for (tool, arguments, found) in [
        ("read_file", json!({"path": "/files/a.txt"}), "needle"),
        ("list_files", json!({}), "a.txt"),
        ("search_files", json!({"pattern": "needle"}), "a.txt"),
    ] {
        assert_has(&files.call(tool, arguments).await.unwrap().to_json().to_string(), &[found]);
    }
}

#[tokio::test]
async fn the_web_plugin_fetches_a_page_as_text() {
    let server = Web::start(|_| {
        reply(
            200,
            &[("content-type", "text/html")],
            "<h1>Title</h1><script>hidden()</script><p>Body &amp; soul_mate <code>a\\.b</code>",
        )
    })
    .await;
    let web = Loaded::guest("web", with_grants(Grants::new().host(server.grant()))).await;
    let page = web.text("fetch_page", json!({"url": server.url("/")})).await;
    assert_has(&page, &["Title", "Body & soul_mate", r"`a\.b`"]);
    assert!(!page.contains("hidden") && !page.contains('<'));
}

#[tokio::test]
async fn notes_are_recalled_after_a_restart() {
    let scratch = Scratch::new();
    let start = async || {
        Loaded::guest(
            "notes",
            PluginSettings::new().state(Arc::new(SqliteState::new(scratch.path("state.db")))),
        )
        .await
    };
    start().await.call("remember", json!({"title": "Tea", "text": "Ada likes oolong."})).await.unwrap();
    assert_has(
        &start().await.data("recall", json!({"query": "oolong"})).await.to_string(),
        &["Ada likes oolong."],
    );
}
