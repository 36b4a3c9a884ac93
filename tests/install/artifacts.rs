//! Finding the plugin in what others publish.

use toolcrib::json;

use super::mock::Mock;
use super::{LOCK, answer, refused};
use crate::support::assert_has;
use crate::support::scratch::Scratch;
use crate::support::tiny::answering;

#[tokio::test(flavor = "multi_thread")]
async fn an_index_leads_to_its_wasm_entry_and_the_index_is_what_is_locked() {
    let (scratch, registry) = (Scratch::new(), Mock::start().await);
    let layer =
        registry.blob("tiny", "application/vnd.module.wasm.content.layer.v1+wasm", &answering("tiny", "1"));
    let entry = |digest: String, os: &str, architecture: &str| json!({"digest": digest, "platform": {"os": os, "architecture": architecture}});
    let linux = entry(registry.manifest("tiny", "linux", json!({"layers": null})), "linux", "amd64");
    let wasm = entry(registry.manifest("tiny", "wasm", json!({"layers": [layer]})), "wasip2", "wasm");
    let index = registry.manifest("tiny", "latest", json!({"manifests": [linux, wasm]}));
    scratch.run(&["add", &registry.source("tiny")]).exits(0);
    assert_eq!(answer(&scratch), "1");
    assert_has(&scratch.read(LOCK), &[&index]);

    registry.manifest("tiny", "latest", json!({"manifests": [linux, linux]}));
    refused(&scratch, &["update"], &["container image"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_artifact_without_exactly_one_plugin_says_what_it_has() {
    let (scratch, registry) = (Scratch::new(), Mock::start().await);
    let layer = |kind: &str| registry.blob("a", kind, b"");
    for (manifest, cause) in [
        (
            json!({"config": layer("application/vnd.docker.container.image.v1+json"), "layers": [layer("tar")]}),
            "container image",
        ),
        (json!({"layers": [layer("application/vnd.cncf.helm.chart\u{1b}[2J")]}), r"helm.chart\u{1b}"),
        (json!({"layers": [layer("application/wasm"), layer("application/wasm")]}), "2 WebAssembly layers"),
        (json!({"layers": [{"mediaType": "application/wasm", "digest": "../../b/blobs/c"}]}), "not SHA-256"),
        (json!({"manifests": [layer("a"), layer("b")]}), "several artifacts"),
        (json!("<html>"), "manifest is invalid"),
    ] {
        registry.manifest("a", "latest", manifest);
        refused(&scratch, &["add", &registry.source("a")], &[cause]);
    }
}
