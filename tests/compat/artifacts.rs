//! What `publish` leaves in a registry, and what an install that was killed leaves in a folder.
//! `oci-manifest.json` and `oci-config.json` were published with `tool.wasm`.

use toolcrib::Value;

use crate::install::mock::Mock;
use crate::support::assert_has;
use crate::support::scratch::{Scratch, run};

const PLUGIN: &[u8] = include_bytes!("tool.wasm");
const MANIFEST: &str = include_str!("oci-manifest.json");
const CONFIG: &[u8] = include_bytes!("oci-config.json");

#[tokio::test(flavor = "multi_thread")]
async fn a_published_plugin_installs_and_is_published_with_the_same_types_and_annotations() {
    let (scratch, registry) = (Scratch::new(), Mock::start().await);
    registry.put("tool/manifests/1", MANIFEST);
    registry.blob("tool", "", PLUGIN);
    registry.blob("tool", "", CONFIG);
    scratch.run(&["add", &registry.source("tool:1")]).exits(0);
    assert_has(&scratch.run(&["call", "calculate", r#"{"expression": "6 * 7"}"#]).exits(0).stdout, &["42"]);

    let mut publish = scratch.command(&["publish", "plugins/tool.wasm", &registry.source("again:1")]);
    run(publish.env("SOURCE_DATE_EPOCH", "1700000000"), b"").exits(0);
    let requests = registry.web.received();
    let sent = requests.iter().find(|it| it.method == "PUT" && it.target == "/v2/again/manifests/1").unwrap();
    let [before, now] =
        [MANIFEST.as_bytes(), &sent.body].map(|it| serde_json::from_slice::<Value>(it).unwrap());
    let annotations =
        before["annotations"].as_object().unwrap().keys().map(|key| format!("/annotations/{key}"));
    let others = ["/mediaType", "/config/mediaType", "/layers/0/mediaType", "/layers/0/digest"];
    for pointer in annotations.chain(others.map(String::from)) {
        assert_eq!(now.pointer(&pointer), before.pointer(&pointer), "{pointer}");
    }
}

#[test]
fn an_install_that_was_killed_before_it_wrote_the_lock_is_completed() {
    let scratch = Scratch::new();
    scratch.write("plugins/tool.wasm", PLUGIN);
    scratch.write("plugins/.toolcrib-local/pending.lock", include_str!("pending.lock"));
    scratch.write("plugins/toolcrib.lock", "version = 1\n");
    scratch.run(&["sync"]).exits(0);
    assert_has(&scratch.read("plugins/toolcrib.lock"), &["[plugins.tool]", "96db2cf85395c6e8"]);
    assert!(!scratch.path("plugins/.toolcrib-local/pending.lock").exists());
}
