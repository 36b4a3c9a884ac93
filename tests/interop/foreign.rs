//! Components that were built with jco and componentize-py, with no toolcrib SDK or WIT.

use toolcrib::ErrorKind::ToolError;
use toolcrib::{Dir, Grants, json};

use crate::support::scratch::{Scratch, run};
use crate::support::web::Web;
use crate::support::{Loaded, repository, sandbox, with_grants};

fn built(language: &str) -> Vec<u8> {
    let (scratch, script) =
        (Scratch::new(), repository().join(format!("tests/fixtures/foreign/{language}/build")));
    run(scratch.program(script.to_str().unwrap()).arg(scratch.path("out.wasm")), b"").exits(0);
    std::fs::read(scratch.path("out.wasm")).unwrap()
}

#[tokio::test]
async fn a_jco_component_fetches_through_wasi_http() {
    let (web, other) = (Web::ok().await, Web::ok().await);
    let plugin =
        Loaded::bytes(&sandbox(), "js", built("js"), with_grants(Grants::new().host(web.grant()))).await;
    assert_eq!(plugin.0.names(), ["fetch_text"]);
    assert_eq!(plugin.text("fetch_text", json!({"url": web.url("/")})).await, "ok");
    plugin.fails("fetch_text", json!({"url": other.url("/")}), ToolError, "").await;
    assert!(other.take().is_empty());
}

#[tokio::test]
async fn a_componentize_py_component_reads_a_granted_file() {
    let scratch = Scratch::new();
    scratch.write("notes/a.txt", "café");
    let plugin = Loaded::bytes(
        &sandbox(),
        "python",
        built("python"),
        with_grants(Grants::new().dir(Dir::new(scratch.path("notes"), "/notes").unwrap())),
    )
    .await;
    assert_eq!(plugin.0.names(), ["read_text"]);
    assert_eq!(plugin.text("read_text", json!({"path": "/notes/a.txt"})).await, "café");
    plugin.fails("read_text", json!({"path": "/notes/missing"}), ToolError, "").await;
}
